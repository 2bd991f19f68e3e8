// Draws a tree's rows, as `Sampler::apply` does.

struct Args {
    factors: vec2<Float>,
    // Unless it goes by size, this is the share of the rows.
    threshold: Float,
    draws: u64, rows: u32, first_row: u32, is_by_size: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(2) var<storage, read_write> gradients: array<Float>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let row = item_of(place);
    if row >= args.rows { return; }
    var grad = gradients[row];
    var hess = gradients[args.rows + row];
    var probability = args.threshold;
    if args.is_by_size != 0u {
        probability = at_most(divide(row_size(grad, hess, args.factors), args.threshold), ONE);
        grad = divide(grad, probability);
        hess = divide(hess, probability);
    }
    hess = select(negated(ONE), hess, less(unit_draw(args.draws, u64(args.first_row + row)), probability));
    note_maxima(0u, grad, hess);
    gradients[row] = grad;
    gradients[args.rows + row] = hess;
}
