//! Seeded models and rows with every kind of split, leaf and value.

use exact::Draws;
use gbm::{Derived, Model, Node, Rule, Side, Statistics, Transform, Tree};
use ghist::{Categories, Field, Kind, Schema};

/// Four numbers, then a category. Feature 5 is derived from the category.
pub const WIDTH: usize = 5;
pub const OUTPUTS: usize = 2;
pub const CATEGORIES: u32 = 4;

pub struct Random(Draws, u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Draws::new(seed), 0)
    }

    pub fn below(&mut self, limit: u32) -> u32 {
        self.1 += 1;
        (self.0.unit(self.1) * f64::from(limit)) as u32
    }

    fn number(&mut self) -> f64 {
        f64::from(self.below(2001)) / 1000.0 - 1.0
    }

    fn side(&mut self) -> Side {
        Side::left_if(self.below(2) == 0)
    }

    pub fn rows(&mut self, rows: usize) -> Vec<f64> {
        let values = [0.0, 0.0, 1.0, 2.0, 3.0, 4.0, -1.0, 0.5, 1e-36, f64::NAN, f64::INFINITY];
        (0..rows * WIDTH).map(|_| values[self.below(values.len() as u32) as usize]).collect()
    }

    pub fn model(&mut self) -> Model {
        let mut schema = Schema::numeric(WIDTH - 1);
        schema.fields.push(Field::new("c", Kind::Category(Categories::Codes(CATEGORIES))));
        let mut model =
            Model::new(schema, "squared", vec![0.5, -2.0], Transform::Identity).unwrap();
        let entries = [(vec![0], 2.5), (vec![2], f64::NAN), (vec![Derived::MISSING], -1.0)];
        model.push_derived(Derived::new("d", vec![4], entries, 1.0).unwrap()).unwrap();
        for depth in [7, 0, 3] {
            model.push_round(vec![self.tree(1, 1, depth), self.tree(0, 2, depth)]).unwrap();
        }
        model
    }

    fn tree(&mut self, output: u32, width: usize, depth: u32) -> Tree {
        let (mut nodes, mut covers) = (Vec::new(), Vec::new());
        self.grow(&mut nodes, &mut covers, width, depth);
        Tree::with_statistics(output, &nodes, &Statistics { covers, ..Default::default() }).unwrap()
    }

    fn grow(
        &mut self,
        nodes: &mut Vec<Node>,
        covers: &mut Vec<f64>,
        width: usize,
        depth: u32,
    ) -> u32 {
        let at = nodes.len();
        nodes.push(Node::VectorLeaf((0..width).map(|_| self.number()).collect()));
        covers.push(f64::from(self.below(4) * self.below(100)));
        if depth > 0 && (at == 0 || self.below(4) > 0) {
            let (feature, missing) = (self.below(WIDTH as u32 + 1), self.side());
            let rule = if feature == 4 {
                let codes = (0..CATEGORIES).filter(|_| self.below(2) == 0).collect();
                Rule::Categorical { codes, missing, unknown: self.side() }
            } else {
                let threshold = f64::from(self.below(5)) - 1.0;
                Rule::Numeric { threshold, missing, zero_is_missing: self.below(4) == 0 }
            };
            let [left, right] = [(); 2].map(|()| self.grow(nodes, covers, width, depth - 1));
            nodes[at] = Node::Split { feature, rule, left, right };
            covers[at] = covers[left as usize] + covers[right as usize];
        }
        at as u32
    }
}
