// A twin of `Grid`'s scaler: a row's gradient and Hessian in units, within `bits` but not yet rounded.
fn in_units(grad: Float, hess: Float, powers: vec2<i32>, bits: u32) -> vec2<Float> {
    let limit = from_integer((1li << bits) - 1li);
    let grad_units = (grad & SIGN) | min(size_of(multiply(grad, two_to(-powers.x))), limit);
    let hess_units = clamp(size_of(multiply(hess, two_to(-powers.y))), ONE, limit);
    return vec2(select(grad_units, 0lu, is_negative(hess)), select(0lu, hess_units, less(0lu, hess)));
}
