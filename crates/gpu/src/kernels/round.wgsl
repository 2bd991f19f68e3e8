// Rounds the rows to a grid, and takes the sums of `RoundingStats`. A value is cut into limbs of `LIMB_BITS`
// bits, one on the coarse grid and three on the fine, so that histograms always add small numbers. A dropped
// row's Hessian is -1.

const LOCAL_TOTALS = 8u;

struct Args { powers: vec2<i32>, has_powers: u32, limbs: u32, rows: u32 }

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(2) var<storage, read_write> maxima: array<vec2<u32>>;
@group(0) @binding(3) var<storage> gradients: array<Float>;
@group(0) @binding(4) var<storage, read_write> limbs: array<vec2<i32>>;

// As `MaxAbs::coarse_grid`, so that the host need not be asked for it.
fn coarse_powers() -> vec2<i32> {
    return max(vec2<i32>(maxima[arrayLength(&maxima) - 1u]) - (1022 + i32(LIMB_BITS)), vec2(-1022));
}

@compute @workgroup_size(THREADS)
fn main(place: Place) {
    begin_totals(place);
    let powers = select(coarse_powers(), args.powers, args.has_powers != 0u);
    var totals = array<i64, LOCAL_TOTALS>();
    for (var row = first_summed_row(place); row < summed_rows_end(place); row += THREADS) {
        let hess = gradients[args.rows + row];
        let scaled = in_units(gradients[row], hess, powers, LIMB_BITS * args.limbs);
        let units = vec2(rounded(scaled.x), rounded(scaled.y));
        for (var limb = 0u; limb < args.limbs; limb++) {
            // The last one has the sign.
            let mask = select((1i << LIMB_BITS) - 1, -1, limb + 1u == args.limbs);
            let value = vec2<i32>(units >> vec2(LIMB_BITS * limb)) & vec2(mask);
            limbs[limb * args.rows + row] = select(value, vec2(0, -1), is_negative(hess));
        }

        let sizes = vec2(size_of(scaled.x), scaled.y);
        let is_precise = sizes >= vec2(two_to(4));
        let votes = select(select(vec2(0li), vec2(-1li), sizes != vec2(0lu)), vec2(1li), is_precise);
        totals[0] += select(1li, 0li, is_negative(hess));
        totals[1] += abs(units.x);
        totals[2] += votes.x;
        totals[3] += units.y;
        totals[4] += votes.y;
        totals[5] += units.x;
        totals[6] += select(units.y, 0li, all(is_precise));
        totals[7] += (units.x * units.x) >> 2u;
    }
    for (var total = 0u; total < LOCAL_TOTALS; total++) { add_total(total, totals[total]); }
    end_totals(place);
}
