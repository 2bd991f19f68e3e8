// Totals over all rows. A workgroup gathers the first `LOCAL_TOTALS` in its own memory. Its threads take
// turns along `SUMMED_ROWS` rows.

var<workgroup> local_totals: array<atomic<u32>, 2u * LOCAL_TOTALS>;

fn first_summed_row(place: Place) -> u32 { return workgroup_of(place) * SUMMED_ROWS + place.thread; }
fn summed_rows_end(place: Place) -> u32 { return min((workgroup_of(place) + 1u) * SUMMED_ROWS, args.rows); }
fn local_words() -> u32 { return min(arrayLength(&sums), 2u * LOCAL_TOTALS); }

fn begin_totals(place: Place) {
    for (var at = place.thread; at < local_words(); at += THREADS) { atomicStore(&local_totals[at], 0u); }
    workgroupBarrier();
}

fn add_total(total: u32, value: i64) {
    if total >= LOCAL_TOTALS {
        add_sum(2u * total, value);
        return;
    }
    let low = u32(u64(value));
    let high = u32(u64(value) >> 32u) + u32(atomicAdd(&local_totals[2u * total], low) > ~low);
    if high != 0u { atomicAdd(&local_totals[2u * total + 1u], high); }
}

fn end_totals(place: Place) {
    workgroupBarrier();
    for (var at = 2u * place.thread; at < local_words(); at += 2u * THREADS) {
        let value = u64(atomicLoad(&local_totals[at])) | (u64(atomicLoad(&local_totals[at + 1u])) << 32u);
        if value != 0lu { add_sum(at, i64(value)); }
    }
}
