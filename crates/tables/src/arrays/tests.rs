use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Int8Type, Int32Type, IntervalMonthDayNano};
use arrow_array::*;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType::{self, *};
use arrow_schema::TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};

use super::{Values, cast, filter};

fn printed(array: &dyn Array) -> Vec<String> {
    let text = |value: super::Value<'_>| {
        let mut text = String::new();
        value.print(&mut text).map_or_else(String::from, |()| text)
    };
    Values::of(array).iter().map(text).collect()
}

/// A text and a null, cast to each type in turn, and then printed.
fn through(text: &str, types: &[DataType]) -> Option<String> {
    let mut array: ArrayRef = Arc::new(StringArray::from(vec![Some(text), None]));
    for to in types {
        array = cast(&array, to).ok()?;
        assert_eq!((array.data_type(), array.logical_null_count()), (to, 1));
    }
    Some(printed(&array).remove(0))
}

fn zoned(unit: arrow_schema::TimeUnit, zone: &str) -> DataType {
    Timestamp(unit, Some(zone.into()))
}

#[test]
fn a_cast_keeps_the_value() {
    let keyed = |keys: DataType, values: DataType| Dictionary(keys.into(), values.into());
    let cases: &[(&str, &[DataType], &str)] = &[
        ("é", &[LargeUtf8, Utf8View, Binary, BinaryView, LargeBinary, Utf8], "é"),
        ("-7", &[Int8, Int64, Float32, Decimal128(5, 2), Float64, Int16, Utf8], "-7"),
        ("18446744073709551615", &[UInt64, Decimal256(40, 1)], "18446744073709551615.0"),
        ("TRUE", &[Boolean, UInt8, Boolean], "true"),
        ("0.1", &[Float32], "0.1"),
        ("0.1", &[Float32, Float64], "0.10000000149011612"),
        ("-Infinity", &[Float16, Float64], "-inf"),
        ("-0.50", &[Decimal32(2, 1), Decimal64(9, 3)], "-0.500"),
        ("1.5E-7", &[Decimal128(10, 8)], "0.00000015"),
        ("0E-18", &[Decimal128(3, 1)], "0.0"),
        ("1969-12-31", &[Date32, Timestamp(Second, None), Date64, Date32], "1969-12-31"),
        ("9999-12-31 23:59:59.5", &[Timestamp(Microsecond, None)], "9999-12-31T23:59:59.500"),
        (
            "1970-01-01T01:00:00.25+02:00",
            &[zoned(Millisecond, "UTC"), zoned(Nanosecond, "Asia/Tokyo"), zoned(Nanosecond, "UTC")],
            "1969-12-31T23:00:00.250Z",
        ),
        ("7", &[keyed(Int8, Utf8), keyed(UInt32, Int64), Float64, keyed(Int16, Float32)], "7.0"),
    ];
    for (text, types, expected) in cases {
        assert_eq!(through(text, types).as_deref(), Some(*expected), "{types:?}");
    }
}

#[test]
fn a_value_that_does_not_fit_is_an_error() {
    let cases: &[(&str, &[DataType])] = &[
        ("128", &[Int8]),
        ("-1", &[Int8, UInt64]),
        ("2.5", &[Float64, Int64]),
        ("1e300", &[Float64, Int64]),
        ("NaN", &[Float64, Int64]),
        ("2", &[Int8, Boolean]),
        ("1.25", &[Decimal128(9, 1)]),
        ("100", &[Decimal128(3, 1)]),
        ("-", &[Int64]),
        ("2023-02-29", &[Date32]),
        ("9999-12-31", &[Date32, Timestamp(Nanosecond, None)]),
        ("1", &[DataType::new_list(Int64, true)]),
    ];
    for (text, types) in cases {
        assert_eq!(through(text, types), None, "{text} as {types:?}");
    }
}

#[test]
fn a_dictionary_holds_each_value_once_and_as_many_as_its_keys_allow() {
    let small = Dictionary(Int8.into(), Int32.into());
    let cycle = |values| -> ArrayRef {
        Arc::new(Int32Array::from_iter_values((0..300).map(|row| row % values)))
    };
    assert_eq!(printed(&cast(&cycle(128), &small).unwrap()), printed(&cycle(128)));
    assert!(cast(&cycle(129), &small).is_err());
}

#[test]
fn rare_and_nested_values_are_printed() {
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None, Some(3)])]);
    let list: ArrayRef = Arc::new(list);
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    map.keys().append_value("k");
    map.values().append_value(2);
    map.append(true).unwrap();
    let map: ArrayRef = Arc::new(map.finish());
    let interval = IntervalMonthDayNano::new(14, -2, 500_000_000);
    let cases: [(&dyn Array, &str); 8] = [
        (&BinaryArray::from_vec(vec![b"\x01\xff"]), "01ff"),
        (&Time32MillisecondArray::from(vec![3_600_250]), "01:00:00.250"),
        (&DurationMillisecondArray::from(vec![-1500]), "-PT1.5S"),
        (&IntervalMonthDayNanoArray::from(vec![interval]), "P14M-2DT0.500000000S"),
        (&TimestampSecondArray::from(vec![i64::MAX]), "a time is out of range"),
        (&DictionaryArray::<Int8Type>::from_iter([None::<&str>]), ""),
        (&RunArray::<Int32Type>::from_iter(["a"]), "a"),
        (
            &StructArray::try_from(vec![("l", list), ("m", map)]).unwrap(),
            "{l: [1, , 3], m: {k: 2}}",
        ),
    ];
    for (array, expected) in cases {
        assert_eq!(printed(array), [expected]);
    }
}

#[test]
fn a_filter_keeps_the_marked_rows_of_a_slice_in_any_type() {
    let numbers = Int32Array::from_iter((0..70).map(|row| (row % 5 > 0).then_some(row)));
    let numbers: ArrayRef = Arc::new(numbers);
    let keep = BooleanBuffer::from_iter((0..70).map(|row| row % 3 > 0)).slice(1, 67);
    for to in [Int32, Float64, UInt8, Utf8View, Dictionary(Int8.into(), Utf8.into())] {
        let array = cast(&numbers, &to).unwrap().slice(3, 67);
        let all = printed(&array);
        let expected: Vec<_> = keep.set_indices().map(|row| all[row].clone()).collect();
        assert_eq!(printed(&filter(&array, &keep).unwrap()), expected, "{to}");
    }
}
