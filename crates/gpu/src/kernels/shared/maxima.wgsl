// The exponents of the largest gradients and Hessians, as in `MaxAbs`.

@group(0) @binding(1) var<storage, read_write> maxima: array<atomic<u32>>;

fn raise(at: u32, value: Float) {
    // Few rows raise it, and the others then only read.
    let field = exponent_field(value);
    if field > atomicLoad(&maxima[at]) { atomicMax(&maxima[at], field); }
}

fn note_maxima(pair: u32, grad: Float, hess: Float) {
    if is_negative(hess) { return; }
    raise(2u * pair, grad);
    raise(2u * pair + 1u, hess);
}
