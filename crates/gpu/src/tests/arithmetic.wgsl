// Each operation of `float.wgsl`, `exp.wgsl` and `draws.wgsl` on some pairs of numbers.

struct Args { pairs: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> pairs: array<vec2<Float>>;
@group(0) @binding(2) var<storage, read_write> results: array<array<u64, 9>>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    if item_of(place) >= args.pairs { return; }
    let a = pairs[item_of(place)].x;
    let b = pairs[item_of(place)].y;
    results[item_of(place)] = array<u64, 9>(
        add(a, b), multiply(a, b), divide(a, b), square_root(size_of(a)), exp_of(a), quick_exp(a | SIGN),
        from_integer(i64(a) >> 1u), unit_draw(a, b), select(0lu, ONE, less(a, b)),
    );
}
