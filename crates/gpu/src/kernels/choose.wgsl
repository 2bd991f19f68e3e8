// Each node's best numeric feature. Ties go to the lower one.

struct Args { features: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> scores: array<u64>;
@group(0) @binding(2) var<storage, read_write> winners: array<Winner>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let node = item_of(place);
    if node >= arrayLength(&winners) { return; }
    var best = Winner();
    for (var feature = 0u; feature < args.features; feature++) {
        let score = scores[node * args.features + feature];
        if score > best.score { best = Winner(score, feature); }
    }
    winners[node] = best;
}
