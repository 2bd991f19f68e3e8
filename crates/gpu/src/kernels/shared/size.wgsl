// A row's size for minimal variance sampling: that of `Sampler::BySize`, which has the digits of an `f32`.
fn row_size(grad: Float, hess: Float, factors: vec2<Float>) -> Float {
    let parts = vec2(multiply(grad, factors.x), multiply(hess, factors.y));
    let size = square_root(add(multiply(parts.x, parts.x), multiply(parts.y, parts.y)));
    let short = (size + 0xffffffflu + ((size >> 29u) & 1lu)) & ~0x1ffffffflu;
    return clamp(short, LEAST_SIZE, GREATEST_SIZE);
}
