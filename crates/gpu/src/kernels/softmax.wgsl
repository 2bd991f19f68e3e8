// The two numbers per row that all classes share: the largest margin, and one over the sum of the `exp`s.

struct Args { rows: u32, outputs: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> margins: array<Float>;
@group(0) @binding(2) var<storage, read_write> summaries: array<vec2<Float>>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let row = item_of(place);
    if row >= args.rows { return; }
    var largest = negated(INFINITY);
    for (var output = 0u; output < args.outputs; output++) {
        largest = at_least(largest, margins[output * args.rows + row]);
    }
    var total = 0lu;
    for (var output = 0u; output < args.outputs; output++) {
        total = add(total, quick_exp(subtract(margins[output * args.rows + row], largest)));
    }
    summaries[row] = vec2(largest, divide(ONE, total));
}
