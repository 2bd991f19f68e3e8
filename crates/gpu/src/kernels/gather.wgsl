// What the host gets of each node's histogram: room for the best numeric feature's cells, then all categories'.

struct Args { cells: u32, numeric_cells: u32, tallest: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> nodes: array<Node>;
@group(0) @binding(2) var<storage> features: array<Feature>;
@group(0) @binding(3) var<storage> histograms: array<Cell>;
@group(0) @binding(4) var<storage, read_write> winners: array<Winner>;
@group(0) @binding(5) var<storage, read_write> gathered: array<Cell>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    if item_of(place) >= arrayLength(&gathered) { return; }
    let each = args.tallest + args.cells - args.numeric_cells;
    let node = item_of(place) / each;
    let at = item_of(place) % each;
    var cell = args.numeric_cells + at - args.tallest;
    if at < args.tallest {
        let feature = features[winners[node].feature];
        cell = feature.first_cell + min(at, feature.bins - 1u);
    }
    gathered[item_of(place)] = histograms[nodes[node].slot * args.cells + cell];
}
