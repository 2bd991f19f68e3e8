//! Principal components and ridge regressions, by arithmetic that gives the same bits everywhere.

use crate::input::moments::Moments;

/// The penalty on standardised coefficients, in rows.
const RIDGE_ROWS: f64 = 3.0;
/// A component with less variance is only the rounding of columns that follow from each other.
const LEAST_VARIANCE: f64 = 1e-7;
/// Jacobi's method doubles its correct digits with each sweep, once it is near.
const SWEEPS: usize = 12;

/// The eigenvectors of some columns' correlations.
pub(super) struct Correlations {
    rows: f64,
    /// The factor that standardises each column, or 0 if it is constant.
    scales: Vec<f64>,
    /// Variances, falling, with their directions among the standardised columns.
    axes: Vec<(f64, Vec<f64>)>,
    /// Each target's correlations with the columns.
    targets: Vec<Vec<f64>>,
}

impl Correlations {
    /// The variables of `moments` are so many `columns`, and then so many `targets`.
    pub fn new(moments: &Moments, columns: usize, targets: usize) -> Self {
        let scale = |variable| Some(1.0 / moments.deviation(variable)).filter(|it| it.is_finite());
        let with_columns = |a: usize| {
            let scales = |b| scale(a).zip(scale(b));
            let correlation = |b| scales(b).map_or(0.0, |(x, y)| moments.covariance(a, b) * x * y);
            (0..columns).map(correlation).collect()
        };
        Self {
            rows: moments.rows(),
            scales: (0..columns).map(|column| scale(column).unwrap_or(0.0)).collect(),
            axes: eigenvectors((0..columns).map(with_columns).collect()),
            targets: (columns..columns + targets).map(with_columns).collect(),
        }
    }

    /// Each principal component's weights on the columns as they are.
    pub fn components(&self) -> Vec<Vec<f64>> {
        let axes = self.axes.iter().filter(|axis| axis.0 > LEAST_VARIANCE);
        axes.map(|axis| self.unscaled(&axis.1)).collect()
    }

    /// The same for each target's ridge regression.
    pub fn regressions(&self) -> Vec<Vec<f64>> {
        let regression = |target: &Vec<f64>| {
            let mut weights = vec![0.0; self.scales.len()];
            for (variance, axis) in &self.axes {
                let along: f64 = axis.iter().zip(target).map(|(a, b)| a * b).sum();
                let step = along / (variance.max(0.0) + RIDGE_ROWS / self.rows);
                weights.iter_mut().zip(axis).for_each(|(weight, part)| *weight += step * part);
            }
            self.unscaled(&weights)
        };
        self.targets.iter().map(regression).collect()
    }

    fn unscaled(&self, weights: &[f64]) -> Vec<f64> {
        weights.iter().zip(&self.scales).map(|(weight, scale)| weight * scale).collect()
    }
}

/// Those of a symmetric matrix, with their falling eigenvalues, by Jacobi's rotations. A library's would
/// depend on the processor in their last bits.
fn eigenvectors(mut matrix: Vec<Vec<f64>>) -> Vec<(f64, Vec<f64>)> {
    let size = matrix.len();
    let unit = |i| (0..size).map(|j| f64::from(i == j)).collect();
    let mut vectors: Vec<Vec<f64>> = (0..size).map(unit).collect();
    let pairs = (0..size).flat_map(|p| (p + 1..size).map(move |q| (p, q)));
    for (p, q) in (0..SWEEPS).flat_map(|_| pairs.clone()) {
        if matrix[p][q].abs() < 1e-15 {
            continue;
        }
        let cot = (matrix[q][q] - matrix[p][p]) / (2.0 * matrix[p][q]);
        let tan = cot.signum() / (cot.abs() + (cot * cot + 1.0).sqrt());
        let cos = 1.0 / (tan * tan + 1.0).sqrt();
        let rotated = |a: f64, b: f64| (cos * (a - tan * b), cos * (tan * a + b));
        matrix.iter_mut().for_each(|row| (row[p], row[q]) = rotated(row[p], row[q]));
        for rows in [&mut matrix, &mut vectors] {
            (0..size).for_each(|j| (rows[p][j], rows[q][j]) = rotated(rows[p][j], rows[q][j]));
        }
    }
    let mut axes: Vec<_> = (0..size).map(|i| matrix[i][i]).zip(vectors).collect();
    axes.sort_by(|a, b| b.0.total_cmp(&a.0));
    axes
}

#[cfg(test)]
mod tests {
    #[test]
    fn eigenvectors_give_the_matrix_back() {
        let entry =
            |i: usize, j: usize| exact::Draws::new(3).unit((i * j + 40 * (i + j)) as u64) - 0.5;
        let matrix: Vec<Vec<_>> = (0..32).map(|i| (0..32).map(|j| entry(i, j)).collect()).collect();
        let axes = super::eigenvectors(matrix);
        assert!(axes.is_sorted_by(|a, b| a.0 >= b.0));
        for (i, j) in (0..32).flat_map(|i| (0..32).map(move |j| (i, j))) {
            let sum: f64 = axes.iter().map(|(value, axis)| value * axis[i] * axis[j]).sum();
            assert!((sum - entry(i, j)).abs() < 1e-12);
        }
    }
}
