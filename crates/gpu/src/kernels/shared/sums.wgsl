// Sums of 64 bits from atomics of 32, which every device has. Whichever addition wraps the low word
// carries into the high one, so the result is the same in any order.

@group(0) @binding(1) var<storage, read_write> sums: array<atomic<u32>>;

fn add_sum(at: u32, value: i64) {
    let low = u32(u64(value));
    let high = u32(u64(value) >> 32u) + u32(atomicAdd(&sums[at], low) > ~low);
    if high != 0u { atomicAdd(&sums[at + 1u], high); }
}
