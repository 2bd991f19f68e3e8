// The best score of each node on each numeric feature, with the bits that the host's search gives. It is written
// as `ordered` bits, or 0 if no split is allowed. The threads of a workgroup each take a run of the bins.

const SEARCHERS = 32u;

struct Args { lambda: Float, alpha: Float, min_hess: i64, min_count: i64, random_thresholds: u32, cells: u32 }
// The sums of some bins, and the first and last of them with rows.
struct Run { sums: Sums, first: u32, last: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> nodes: array<Node>;
@group(0) @binding(2) var<storage> features: array<Feature>;
@group(0) @binding(3) var<storage> flags: array<u32>;
@group(0) @binding(4) var<storage> histograms: array<Cell>;
@group(0) @binding(5) var<storage, read_write> scores: array<u64>;

var<workgroup> runs: array<Run, SEARCHERS>;
var<workgroup> bests: array<u64, SEARCHERS>;

// The weight of a side within the node's bounds, and twice the objective there.
fn bounded_side(node: Node, grad: Float, hess: Float) -> vec2<Float> {
    let penalised = (grad & SIGN) | min(size_of(grad), args.alpha);
    let weight = at_most(at_least(divide(subtract(penalised, grad), hess), node.low), node.high);
    let linear = add(multiply(grad, weight), multiply(size_of(weight), args.alpha));
    return vec2(weight, add(add(linear, linear), multiply(multiply(hess, weight), weight)));
}

fn score_of(node: Node, monotone: i32, left: Sums) -> u64 {
    let right = Sums(node.grad, node.hess, node.count) - left;
    let least = min(left, right);
    if least.y < args.min_hess || least.z < args.min_count { return 0lu; }
    let grads = vec2(from_integer(left.x), from_integer(right.x));
    let hessians = vec2(add(from_integer(left.y), args.lambda), add(from_integer(right.y), args.lambda));
    if node.is_plain != 0u {
        let of_left = multiply(multiply(grads.x, grads.x), hessians.y);
        let of_right = multiply(multiply(grads.y, grads.y), hessians.x);
        return ordered(divide(add(of_left, of_right), multiply(hessians.x, hessians.y)));
    }
    let of_left = bounded_side(node, grads.x, hessians.x);
    let of_right = bounded_side(node, grads.y, hessians.y);
    let is_broken = (monotone > 0 && less(of_right.x, of_left.x)) || (monotone < 0 && less(of_left.x, of_right.x));
    return select(ordered(negated(add(of_left.y, of_right.y))), 0lu, is_broken);
}

// Whether a random threshold lies so many bins after the first with rows. Try `i` is at
// `(start + i * choices) / tries`.
fn is_tried(offset: u32, start: u32, choices: u32) -> bool {
    let tries = min(args.random_thresholds, choices);
    if offset >= choices { return false; }
    let i = (offset * tries + choices - 1u - start) / choices;
    return i < tries && (start + i * choices) / tries == offset;
}

fn is_allowed(node: Node, feature: u32) -> bool {
    return node.flags == NONE || extractBits(flags[node.flags + feature / 32u], feature % 32u, 1u) != 0u;
}

@compute @workgroup_size(SEARCHERS)
fn main(place: Place) {
    let number = workgroup_of(place) % arrayLength(&features);
    let position = workgroup_of(place) / arrayLength(&features);
    let node = nodes[min(position, arrayLength(&nodes) - 1u)];
    let feature = features[number];
    let cells = node.slot * args.cells + feature.first_cell;
    let present = select(0u, feature.bins - 1u, is_allowed(node, number));
    let each = max((present + SEARCHERS - 1u) / SEARCHERS, 8u);
    let threads = (present + each - 1u) / each;
    let first = 1u + place.thread * each;
    let end = min(first + each, 1u + present);

    var own = Run(Sums(), NONE, 0u);
    for (var bin = first; bin < end; bin++) {
        let sums = sums_of(histograms[cells + bin]);
        if any(sums != Sums()) { own = Run(own.sums + sums, min(own.first, bin), bin); }
    }
    if place.thread < threads { runs[place.thread] = own; }
    workgroupBarrier();

    var best = 0lu;
    if place.thread < threads {
        var whole = Run(Sums(), NONE, 0u);
        for (var thread = 0u; thread < threads; thread++) {
            let run = runs[thread];
            let earlier = select(Sums(), run.sums, thread < place.thread);
            whole = Run(whole.sums + earlier, min(whole.first, run.first), max(whole.last, run.last));
        }
        var left = whole.sums;
        let missing = sums_of(histograms[cells]);
        let sides = 1u + u32(any(missing != Sums()));
        // A threshold after the last bin parts present values from missing ones.
        let choices = select(whole.last - whole.first + sides - 1u, 0u, whole.first == NONE);
        let start = u32(whole_part(multiply(unit_draw(node.draws, u64(feature.number)), from_integer(i64(choices)))));

        for (var bin = first; bin < end; bin++) {
            let sums = sums_of(histograms[cells + bin]);
            left += sums;
            // An empty bin scores as the one before it.
            var is_wanted = bin == 1u || any(sums != Sums());
            if args.random_thresholds > 0u { is_wanted = is_tried(bin - whole.first, start, choices); }
            for (var side = 0u; side < select(0u, sides, is_wanted); side++) {
                best = max(best, score_of(node, feature.monotone, select(left, left + missing, side == 1u)));
            }
        }
        bests[place.thread] = best;
    }
    workgroupBarrier();

    if place.thread == 0u && position < arrayLength(&nodes) {
        for (var thread = 1u; thread < threads; thread++) { best = max(best, bests[thread]); }
        scores[workgroup_of(place)] = best;
    }
}
