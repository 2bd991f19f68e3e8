// A bin of a histogram. It has only 32-bit words, since atomics fill it.
struct Cell { grad_low: u32, grad_high: u32, hess_low: u32, hess_high: u32, count: u32 }

// The gradient, the Hessian and the count.
alias Sums = vec3<i64>;

fn joined(low: u32, high: u32) -> i64 { return i64(u64(low) | (u64(high) << 32u)); }

fn sums_of(cell: Cell) -> Sums {
    return Sums(joined(cell.grad_low, cell.grad_high), joined(cell.hess_low, cell.hess_high), joined(cell.count, 0u));
}

fn cell_of(sums: Sums) -> Cell {
    let bits = vec3<u64>(sums);
    return Cell(u32(bits.x), u32(bits.x >> 32u), u32(bits.y), u32(bits.y >> 32u), u32(bits.z));
}
