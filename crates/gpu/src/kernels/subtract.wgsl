// Takes the smaller child's histogram from its parent's. The left child's ends in the slot that was summed, and
// the right one's in the parent's, so the host need not know which was smaller.

struct Args { cells: u32, pages: u32 }
struct Job { split: u32, summed: u32, parent: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage> jobs: array<Job>;
@group(0) @binding(2) var<storage> children: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read_write> histograms: array<Cell>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    if item_of(place) / args.cells >= arrayLength(&jobs) { return; }
    let job = jobs[item_of(place) / args.cells];
    let at = vec2(job.summed, job.parent) * args.cells + item_of(place) % args.cells;
    let smaller = histograms[at.x];
    let larger = cell_of(sums_of(histograms[at.y]) - sums_of(smaller));
    if left_is_smaller(job.split) {
        histograms[at.y] = larger;
    } else {
        histograms[at.x] = larger;
        histograms[at.y] = smaller;
    }
}
