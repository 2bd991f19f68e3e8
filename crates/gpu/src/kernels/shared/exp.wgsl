// Twins of `exact::exp` and `exact::quick_exp`, operation for operation.

fn line(first: Float, second: Float, r: Float) -> Float { return add(first, multiply(second, r)); }

fn exp_of(argument: Float) -> Float {
    let x = at_most(at_least(argument, EXP_LEAST), EXP_MOST);
    let k = subtract(add(multiply(x, LOG2_E), ROUNDER), ROUNDER);
    let r = subtract(subtract(x, multiply(k, LN_2_HIGH)), multiply(k, LN_2_LOW));
    let r2 = multiply(r, r);
    let r4 = multiply(r2, r2);
    var c = EXP_SERIES;
    var series = 0lu;
    for (var i = 8; i >= 0; i -= 4) {
        series = line(line(line(c[i], c[i + 1], r), line(c[i + 2], c[i + 3], r), r2), series, r4);
    }
    let fraction = add(ONE, line(r, r2, series));
    let half = i32(rounded(multiply(k, two_to(-1))));
    return multiply(multiply(fraction, two_to(half)), two_to(i32(rounded(k)) - half));
}

fn quick_exp(x: Float) -> Float {
    let power = at_least(multiply(x, LOG2_E), QUICK_EXP_LEAST);
    let whole = add(power, BIASED_ROUNDER);
    let r = subtract(power, subtract(whole, BIASED_ROUNDER));
    let r2 = multiply(r, r);
    var c = QUICK_EXP_SERIES;
    var series = 0lu;
    for (var i = 4; i >= 0; i -= 2) {
        series = line(line(c[i], c[i + 1], r), series, r2);
    }
    return multiply(line(ONE, r, series), whole << 52u);
}
