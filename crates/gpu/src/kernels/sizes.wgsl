// Counts the rows by size, for minimal variance sampling: per bucket, their number and the sum of their sizes.

const LOCAL_TOTALS = 2u * SIZE_BUCKETS;

struct Args { factors: vec2<Float>, rows: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(2) var<storage> gradients: array<Float>;

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    begin_totals(place);
    for (var row = first_summed_row(place); row < summed_rows_end(place); row += THREADS) {
        let hess = gradients[args.rows + row];
        if is_negative(hess) { continue; }
        let size = row_size(gradients[row], hess, args.factors);
        // A bucket is an eighth of an octave.
        let bucket = min(u32((size - LEAST_SIZE) >> 49u), SIZE_BUCKETS - 1u);
        add_total(2u * bucket, 1li);
        add_total(2u * bucket + 1u, i64(whole_part(size + (ONE - LEAST_SIZE))));
    }
    end_totals(place);
}
