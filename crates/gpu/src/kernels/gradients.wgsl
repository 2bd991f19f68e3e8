// The weighted gradients and Hessians of one output, or the projection of those of all. `maxima` gets a pair
// for each output, and then one for the projection.

struct Args {
    damping: Float, least_hessian: Float, hess_factor: Float,
    rows: u32, labels: u32, has_weights: u32, formula: u32, first_output: u32, outputs: u32, projects: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(2) var<storage> direction: array<Float>;
@group(0) @binding(3) var<storage> labels: array<Float>;
@group(0) @binding(4) var<storage> weights: array<Float>;
@group(0) @binding(5) var<storage> margins: array<Float>;
@group(0) @binding(6) var<storage> summaries: array<vec2<Float>>;
@group(0) @binding(7) var<storage, read_write> gradients: array<Float>;

fn derive(row: u32, output: u32) -> vec2<Float> {
    let margin = margins[output * args.rows + row];
    let label = labels[row * args.labels + select(output, 0u, args.formula == SOFTMAX)];
    var mean = margin;
    var target_mean = label;
    var hess = ONE;
    if args.formula == SOFTMAX {
        mean = multiply(quick_exp(subtract(margin, summaries[row].x)), summaries[row].y);
        target_mean = select(0lu, ONE, whole_part(label) == u64(output));
        hess = multiply(multiply(args.damping, mean), subtract(ONE, mean));
    } else if args.formula != SQUARED {
        mean = exp_of(select(margin, margin | SIGN, args.formula == LOGISTIC));
        var factor = args.damping;
        if args.formula == LOGISTIC {
            let likely = divide(ONE, add(ONE, mean));
            let unlikely = multiply(mean, likely);
            mean = select(likely, unlikely, is_negative(margin));
            factor = select(unlikely, likely, is_negative(margin));
        }
        hess = multiply(mean, factor);
    }
    return vec2(subtract(mean, target_mean), at_least(hess, args.least_hessian));
}

fn weighed(own: vec2<Float>, row: u32) -> vec2<Float> {
    if args.has_weights == 0u { return own; }
    let weight = weights[row];
    return vec2(multiply(own.x, weight), select(multiply(own.y, weight), negated(ONE), weight >= SIGN));
}

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let row = item_of(place);
    if row >= args.rows { return; }
    // Only a sum of no Hessians is a negative zero.
    var total = vec2(0lu, SIGN);
    for (var i = 0u; i < args.outputs; i++) {
        let own = weighed(derive(row, args.first_output + i), row);
        note_maxima(i, own.x, own.y);
        if args.projects == 0u {
            total = own;
        } else if !is_negative(own.y) {
            total.x = add(total.x, multiply(own.x, direction[i]));
            total.y = add(total.y, multiply(size_of(own.y), args.hess_factor));
        }
    }
    if args.projects != 0u {
        total.y = select(total.y, negated(ONE), total.y == SIGN);
        note_maxima(args.outputs, total.x, total.y);
    }
    gradients[row] = total.x;
    gradients[args.rows + row] = total.y;
}
