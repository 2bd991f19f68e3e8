//! Strided and nullable columns read as the values that they stand for.

use ghist::{Column, Csr, Features, ViewError};

/// A column's values, by a run and one by one, with `None` for the missing ones.
fn read(column: Column<'_>, rows: usize) -> Vec<Option<f64>> {
    let features = Features::new(rows, vec![column], None).unwrap();
    let present = |value: f64| (!value.is_nan()).then_some(value);
    let mut values = vec![0.0; rows];
    features.read(0, 0, &mut values);
    let values: Vec<_> = values.into_iter().map(present).collect();
    assert!((0..rows).all(|row| present(features.get(row, 0).unwrap()) == values[row]));
    values
}

#[test]
fn a_strided_column_takes_every_so_many_values() {
    let values = [1i16, 2, 3, 4, 5, 6, 7];
    let strided = |stride, rows| read(Column::strided(&values, stride, rows).unwrap(), rows);
    assert_eq!(strided(3, 3), [1.0, 4.0, 7.0].map(Some));
    assert_eq!(strided(2, 2), [1.0, 3.0].map(Some));
    assert_eq!(strided(0, 9), [Some(1.0); 9]);
    assert_eq!(strided(usize::MAX, 1), [Some(1.0)]);
    assert_eq!(read(Column::strided::<f32>(&[], 5, 0).unwrap(), 0), []);
    for (stride, rows) in [(3, 4), (7, 2), (usize::MAX, 3)] {
        let error = ViewError::Stride { values: 7, stride, rows };
        assert_eq!(Column::strided(&values, stride, rows).unwrap_err(), error);
    }
    assert!(Column::strided::<f32>(&[], 0, 1).is_err());
}

#[test]
fn a_null_is_missing_at_any_offset_stride_and_selection() {
    let (values, bits): (Vec<u8>, _) = ((0..40).collect(), [0b1011_0110, 0x00, 0xff, 0b0101_1001]);
    for offset in 0..=12 {
        let column = Column::strided(&values, 2, 20).unwrap().with_validity(&bits, offset).unwrap();
        let is_valid = |row: usize| u32::from_le_bytes(bits) >> (offset + row) & 1 == 1;
        let expected: Vec<_> =
            (0..20).map(|row| is_valid(row).then_some(2.0 * row as f64)).collect();
        assert_eq!(read(column, 20), expected);

        let (features, mut picked) = (Features::new(20, vec![column], None).unwrap(), [0.0; 3]);
        features.select(&[5, 19, 0, 8]).unwrap().read(0, 1, &mut picked);
        assert_eq!(picked.map(f64::is_nan), [19, 0, 8].map(|row| !is_valid(row)));
    }
    for offset in [13, usize::MAX] {
        let error = Column::new(&values[..20]).with_validity(&bits, offset).unwrap_err();
        assert_eq!(error, ViewError::Validity { bytes: 4, offset, rows: 20 });
    }
}

#[test]
fn only_integers_that_are_read_must_be_exact() {
    let values = [1, i64::MAX - 1, 3];
    let view = |rows, column| Features::new(rows, vec![column], None).err();
    assert_eq!(view(3, Column::new(&values)), Some(ViewError::Inexact { row: 1, feature: 0 }));
    assert_eq!(view(3, Column::new(&values).with_validity(&[0b101], 0).unwrap()), None);
    assert_eq!(view(2, Column::strided(&values, 2, 2).unwrap()), None);
    assert_eq!(view(1, Column::strided(&values, 1, 1).unwrap()), None);
}

#[test]
fn one_value_is_read_from_dense_and_sparse_features() {
    let sparse = Csr::new(&[0, 2, 3], &[0, 2, 1], &[5.0, 6.0, 7.0], 3).unwrap();
    let features = Features::new(2, vec![Column::new(&[1u8, 2])], Some(sparse)).unwrap();
    let swapped = features.select(&[1, 0]).unwrap();
    let row = |row| [0, 1, 2, 3].map(|feature| swapped.get(row, feature));
    assert_eq!(row(0), [Some(2.0), None, Some(7.0), None]);
    assert_eq!(row(1), [Some(1.0), Some(5.0), None, Some(6.0)]);
}
