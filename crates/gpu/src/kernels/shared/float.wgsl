// IEEE 754's 64-bit arithmetic in integers, rounding to nearest and ties to even. A shader compiler may
// fuse or reorder floats, and many devices have none of this size.

// The bits of an `f64`.
alias Float = u64;

const SIGN = 0x8000000000000000lu;
const INFINITY = 0x7ff0000000000000lu;
const NAN = 0x7ff8000000000000lu;
const IMPLICIT_BIT = 0x0010000000000000lu;

// The size of a finite number is `mantissa * 2^power`.
struct Parts { mantissa: u64, power: i32 }

fn size_of(x: Float) -> Float { return x & ~SIGN; }
fn negated(x: Float) -> Float { return x ^ SIGN; }
fn is_nan(x: Float) -> bool { return size_of(x) > INFINITY; }
fn exponent_field(x: Float) -> u32 { return u32(x >> 52u) & 0x7ffu; }

// As `exact::ordered_bits`.
fn ordered(x: Float) -> u64 {
    return select(x | SIGN, ~x, x > SIGN);
}

fn less(a: Float, b: Float) -> bool {
    return (ordered(a) < ordered(b)) & !is_nan(a) & !is_nan(b);
}

fn is_negative(x: Float) -> bool { return (x > SIGN) & !is_nan(x); }

// Both let a NaN in `x` through.
fn at_least(x: Float, least: Float) -> Float { return select(x, least, less(x, least)); }
fn at_most(x: Float, most: Float) -> Float { return select(x, most, less(most, x)); }

fn bit_if(condition: bool) -> u64 { return select(0lu, 1lu, condition); }

fn leading_zeros(x: u64) -> u32 {
    let high = u32(x >> 32u);
    return select(32u + countLeadingZeros(u32(x)), countLeadingZeros(high), high != 0u);
}

// Shifts a number below 2^63 right. The lowest bit is set if any that was lost was.
fn shifted_sticky(x: u64, bits: u32) -> u64 {
    let by = min(bits, 63u);
    let kept = x >> by;
    return kept | bit_if((kept << by) != x);
}

fn stored_parts(x: Float) -> Parts {
    let field = exponent_field(x);
    let mantissa = (x & (IMPLICIT_BIT - 1lu)) | select(0lu, IMPLICIT_BIT, field != 0u);
    return Parts(mantissa, i32(max(field, 1u)) - 1075);
}

// With a mantissa of 53 bits even for a subnormal number.
fn normal_parts(x: Float) -> Parts {
    let parts = stored_parts(x);
    let spare = leading_zeros(parts.mantissa) - 11u;
    return Parts(parts.mantissa << spare, parts.power - i32(spare));
}

// The float nearest to `mantissa * 2^power`. The mantissa is below 2^63, and from 2^54 on its lowest bit
// may be sticky.
fn nearest(sign: u64, mantissa: u64, power: i32) -> Float {
    let spare = leading_zeros(mantissa) - 1u;
    let field = power - i32(spare) + 1085;
    let wide = shifted_sticky(mantissa << spare, u32(max(1 - field, 0)));
    let rounded = (wide + 511lu + ((wide >> 10u) & 1lu)) >> 10u;
    // The implicit bit, and any carry from rounding, add to the exponent.
    let size = (u64(clamp(field, 1, 2047) - 1) << 52u) + rounded;
    return sign | select(min(size, INFINITY), 0lu, mantissa == 0lu);
}

fn from_integer(x: i64) -> Float {
    return nearest(u64(x) & SIGN, u64(abs(x)), 0);
}

fn add(a: Float, b: Float) -> Float {
    let is_swapped = size_of(a) < size_of(b);
    let large = select(a, b, is_swapped);
    let small = select(b, a, is_swapped);
    let x = stored_parts(large);
    let y = stored_parts(small);
    let aligned = shifted_sticky(y.mantissa << 9u, u32(x.power - y.power));
    let sum = (x.mantissa << 9u) + select(aligned, 0lu - aligned, (a ^ b) >= SIGN);
    let finite = nearest(select(large, a & b, sum == 0lu) & SIGN, sum, x.power - 9);
    return select(finite, select(large, NAN, small == negated(large)), size_of(large) >= INFINITY);
}

fn subtract(a: Float, b: Float) -> Float { return add(a, negated(b)); }

fn multiply(a: Float, b: Float) -> Float {
    let x = normal_parts(a);
    let y = normal_parts(b);
    let xs = vec2(x.mantissa & 0xfffffffflu, x.mantissa >> 32u);
    let ys = vec2(y.mantissa & 0xfffffffflu, y.mantissa >> 32u);
    let low = xs.x * ys.x;
    let middle = xs.x * ys.y + xs.y * ys.x + (low >> 32u);
    // The product's bits from the 43rd up.
    let high = ((xs.y * ys.y) << 21u) + (middle >> 11u);
    let sticky = bit_if(((u32(middle) & 0x7ffu) | u32(low)) != 0u);
    let sign = (a ^ b) & SIGN;
    let largest = max(size_of(a), size_of(b));
    let special = select(sign | largest, NAN, min(size_of(a), size_of(b)) == 0lu);
    return select(nearest(sign, high | sticky, x.power + y.power + 43), special, largest >= INFINITY);
}

fn divide(a: Float, b: Float) -> Float {
    let x = normal_parts(a);
    let y = normal_parts(b);
    // Two digits of 28 bits. The reciprocal is a little low, so each digit is at most 1 short, and the
    // remainder stays below twice the divisor.
    let reciprocal = SIGN / ((y.mantissa >> 21u) + 1lu);
    let first = ((x.mantissa >> 22u) * reciprocal) >> 34u;
    var remainder = (x.mantissa << 28u) - first * y.mantissa;
    let second = ((remainder >> 22u) * reciprocal) >> 34u;
    remainder = (remainder << 28u) - second * y.mantissa;
    let is_short = remainder >= y.mantissa;
    let quotient = (first << 28u) + second + bit_if(is_short);
    let sticky = bit_if(remainder != select(0lu, y.mantissa, is_short));

    let sign = (a ^ b) & SIGN;
    let is_infinite = (size_of(a) == INFINITY) | (size_of(b) == 0lu);
    let is_zero = (size_of(b) == INFINITY) | (size_of(a) == 0lu);
    let finite = nearest(sign, quotient | sticky, x.power - y.power - 56);
    let result = select(select(finite, sign, is_zero), sign | INFINITY, is_infinite);
    return select(result, NAN, (is_infinite & is_zero) | is_nan(a) | is_nan(b));
}

// Of a number that is not negative, a bit at a time.
fn square_root(a: Float) -> Float {
    let x = normal_parts(a);
    let odd = x.power & 1;
    var digits = x.mantissa << u32(10 + odd);
    var root = 0lu;
    var remainder = 0lu;
    for (var bit = 0; bit < 55; bit++) {
        remainder = (remainder << 2u) | (digits >> 62u);
        digits <<= 2u;
        let trial = (root << 2u) | 1lu;
        let fits = remainder >= trial;
        remainder -= select(0lu, trial, fits);
        root = (root << 1u) | bit_if(fits);
    }
    let finite = nearest(0lu, root | bit_if(remainder != 0lu), (x.power - odd - 56) >> 1u);
    return select(finite, a, a >= INFINITY);
}

// The whole number nearest to one below 2^51 in size.
fn rounded(x: Float) -> i64 { return i64(add(x, ROUNDER) - ROUNDER); }

// The whole part of a number from 0 to 2^52.
fn whole_part(x: Float) -> u64 {
    let parts = stored_parts(x);
    return parts.mantissa >> u32(min(-parts.power, 63));
}

// For a power from -1022 to 1023.
fn two_to(power: i32) -> Float { return u64(power + 1023) << 52u; }
