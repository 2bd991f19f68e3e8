// Empties the histograms in some slots.

struct Args { cells: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> slots: array<u32>;
@group(0) @binding(2) var<storage, read_write> histograms: array<Cell>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    let job = item_of(place) / args.cells;
    if job < arrayLength(&slots) { histograms[slots[job] * args.cells + item_of(place) % args.cells] = Cell(); }
}
