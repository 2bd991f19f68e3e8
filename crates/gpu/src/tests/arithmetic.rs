use super::*;
use crate::kernels::{Kernel, THREADS};
use crate::stream::bind;

/// Any bits, numbers that exp has a use for, neighbours that cancel, and few digits, which give ties.
fn pairs() -> Vec<[f64; 2]> {
    let (tiny, huge) = (f64::MIN_POSITIVE, f64::MAX);
    let edges = [
        0.0,
        5e-324,
        tiny.next_down(),
        tiny,
        0.5,
        1.0,
        3.0,
        709.8,
        745.2,
        huge,
        f64::INFINITY,
        f64::NAN,
    ];
    let edges = Vec::from_iter(edges.into_iter().flat_map(|x| [x, -x]));
    let mut pairs = Vec::from_iter(edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])));
    for draws in (0..30_000).map(Draws::new) {
        let [a, b] = [0, 1].map(|i| f64::from_bits(draws.bits(i)));
        let [x, y] =
            [2, 3].map(|i| exact::scale(draws.unit(i) - 0.5, (draws.bits(i) % 70) as i32 - 58));
        let short = |x: f64, bits: u64| f64::from_bits(x.to_bits() >> bits << bits);
        let near = -f64::from_bits(x.to_bits() ^ draws.bits(4) >> (12 + draws.bits(5) % 52));
        pairs.extend([
            [a, b],
            [x, y],
            [x, near],
            [short(x, 26), short(y, 25)],
            [x * tiny, y],
            [x * 1e-300, y * 1e-9],
        ]);
        pairs.push([short(x, 27) * short(y, 27), short(y, 27)]);
    }
    pairs
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn integers_give_the_bits_of_floats() {
    let (mut stream, pairs) = (Stream::new(gpu()), pairs());
    let (given, results) = (stream.list(&pairs), stream.slot::<[f64; 9]>(pairs.len()));
    stream.run(
        Kernel::Arithmetic,
        pairs.len().div_ceil(THREADS),
        &[&pairs.len()],
        bind![given, results],
    );
    let answers = stream.wait().unwrap();
    let bits = |x: f64| if x.is_nan() { None } else { Some(x.to_bits()) };
    for (&[a, b], found) in pairs.iter().zip(answers.get(&results)) {
        let draws: Draws =
            postcard::from_bytes(&postcard::to_stdvec(&a.to_bits()).unwrap()).unwrap();
        let expected = [
            a + b,
            a * b,
            a / b,
            a.abs().sqrt(),
            exact::exp(a),
            exact::quick_exp(-a.abs()),
            (a.to_bits() as i64 >> 1) as f64,
            draws.unit(b.to_bits()),
            f64::from(a < b),
        ];
        assert_eq!(found.map(bits), expected.map(bits), "{a:e} and {b:e}");
    }
}
