//! Sums of products, which are added in the order in which their terms are ready.

use std::ops::Range;

use super::{Lanes, Translator, vectors};
use crate::kernels::instruction::{Factors, Operand, Segment, Slot, Step, Stream, Term};
use crate::kernels::native::ssa::{Binary, LANES, Op, Value};

/// The terms that are added in one chain.
const CHAIN: usize = 4;

/// A term of a sum: one value or the product of two, with a sign.
#[derive(Clone, Copy)]
pub struct Product {
    is_negative: bool,
    early: Option<Value>,
    late: Value,
}

impl From<Value> for Product {
    fn from(late: Value) -> Self {
        Self { is_negative: false, early: None, late }
    }
}

/// Up to four factors of a term.
#[derive(Default)]
struct Values([Option<Value>; 4], usize);

impl Values {
    fn push(&mut self, value: Value) {
        self.0[self.1] = Some(value);
        self.1 += 1;
    }
}

/// A weight times some slots, which is the same in all lanes.
#[derive(Clone, Copy)]
struct Scale(f64, [Slot; 2]);

impl Scale {
    const ONE: Self = Self(1.0, [Slot::ONE; 2]);
}

impl Translator<'_> {
    pub(super) fn sums(&mut self, to: Slot, lanes: u32, terms: &[Term]) {
        // Other vectors fill the waits of a long chain of additions.
        let chain = CHAIN * (lanes as usize).div_ceil(LANES).min(4);
        for lanes in vectors(lanes) {
            for term in terms {
                self.term(Scale(term.weight, term.shared), term.factors, &lanes);
            }
            let sum = self.add_up(0, lanes.len(), chain);
            self.slots.write(to + lanes.start, lanes.len(), sum);
        }
    }

    /// Adds whole vectors of terms in lanes, and the remaining terms one by one.
    pub(super) fn total(&mut self, to: Slot, segments: &[Segment]) {
        let in_vectors = |segment: &Segment| match segment.term.factors {
            Factors::None | Factors::Gather(_) => 0,
            _ => segment.lanes - segment.lanes % LANES as u32,
        };
        for segment in segments {
            self.segment(&segment.term, 0..in_vectors(segment) as usize, LANES);
        }
        if !self.products.is_empty() {
            let mut sum = self.add_up(0, LANES, CHAIN);
            for (lanes, upper) in [(2, [2, 3, 2, 3]), (1, [1, 1, 2, 3])] {
                let upper = self.function().push(Op::Permute(upper), lanes, &[sum]);
                sum = self.function().binary(Binary::Add, lanes, sum, upper);
            }
            self.products.push(sum.into());
        }
        for segment @ Segment { term, lanes, .. } in segments {
            match term.factors {
                Factors::None => self.term(
                    Scale(term.weight * f64::from(*lanes), term.shared),
                    Factors::None,
                    &(0..1),
                ),
                _ => self.segment(term, in_vectors(segment) as usize..*lanes as usize, 1),
            }
        }
        let sum = self.add_up(0, 1, CHAIN);
        self.slots.write(to, 1, sum);
    }

    /// Appends some lanes of a term, `width` at a time. Several are added up before they are scaled.
    fn segment(&mut self, term: &Term, lanes: Range<usize>, width: usize) {
        let (scale, start) = (Scale(term.weight, term.shared), self.products.len());
        let is_sign = term.weight.abs() == 1.0 && term.shared == Scale::ONE.1;
        let scales_once = !is_sign && lanes.len() > width;
        for lane in lanes.step_by(width) {
            self.term(
                if scales_once { Scale::ONE } else { scale },
                term.factors,
                &(lane..lane + width),
            );
        }
        if scales_once {
            let mut values = Values::default();
            values.push(self.add_up(start, width, CHAIN));
            self.product(scale, values, width);
        }
    }

    pub(super) fn steps(&mut self, to: Slot, steps: &[Step]) {
        if steps[0].offset != 0.0 {
            self.product(Scale(steps[0].offset, Scale::ONE.1), Values::default(), 1);
        }
        for &Step { weight, factors: [a, b], chained, .. } in steps {
            let factors = [a, if chained { Slot(to.0 - 1) } else { b }];
            self.product(Scale(weight, factors), Values::default(), 1);
        }
        let sum = self.add_up(0, 1, CHAIN);
        self.slots.write(to, 1, sum);
    }

    /// Appends some lanes of a term to the products.
    fn term(&mut self, mut scale: Scale, factors: Factors, lanes: &Range<usize>) {
        let mut values = Values::default();
        if let Some(Stream::Weights(place)) = factors.stream() {
            let weights =
                &self.code.weights[self.code.first_weight + place as usize..][lanes.clone()];
            if weights.iter().all(|&weight| weight == weights[0]) {
                scale.0 *= weights[0];
            } else {
                values.push(self.slots.function.constants(weights));
            }
        }
        for operand in factors.operands() {
            if (lanes.clone()).any(|lane| self.code.slot(operand, lane) != Slot::ONE) {
                values.push(self.read(operand, lanes));
            }
        }
        self.product(scale, values, lanes.len());
    }

    /// Appends a scale times some values to the products.
    fn product(&mut self, Scale(weight, shared): Scale, mut values: Values, lanes: usize) {
        let shared = shared.into_iter().filter(|&slot| slot != Slot::ONE);
        let is_sign = weight.abs() == 1.0 && values.1 + shared.clone().count() > 0;
        let parts = shared.clone().count() + usize::from(!is_sign);
        if parts == 1 || values.1 + parts <= 4 && lanes == 1 {
            if !is_sign {
                values.push(self.function().constant(weight, lanes));
            }
            shared.for_each(|slot| values.push(self.read(Operand::Splat(slot), &(0..lanes))));
        } else if parts > 1 {
            // Every vector of the batch shares this.
            let mut scale = (!is_sign).then(|| self.function().constant(weight, lanes));
            for slot in shared {
                let x = self.read(Operand::Splat(slot), &(0..lanes));
                let function = self.function();
                scale = Some(
                    scale.map_or(x, |y| function.share(Op::Binary(Binary::Mul), lanes, &[y, x])),
                );
            }
            scale.into_iter().for_each(|scale| values.push(scale));
        }
        let (function, values) = (&mut self.slots.function, &mut values.0[..values.1]);
        values.sort_by_key(|x| x.map(|x| function.ready(x)));
        let mut values = values.iter().flatten().copied();
        let late = values.next_back().expect("a product has a factor");
        let early = values.reduce(|a, b| function.binary(Binary::Mul, lanes, a, b));
        self.products.push(Product { is_negative: is_sign && weight < 0.0, early, late });
    }

    /// Takes the products from `start` on and adds them, in chains of about `chain` that do not
    /// wait for each other. The term that is ready last is added last.
    fn add_up(&mut self, start: usize, lanes: usize, chain: usize) -> Value {
        let (function, products) = (&mut self.slots.function, &mut self.products[start..]);
        products.sort_by_key(|product| function.ready(product.late));
        let f = &mut Lanes(function, lanes);
        let Some((&last, rest)) = products.split_last() else { return f.constant(0.0) };
        let mut total = None;
        for chain in rest.chunks(chain) {
            let Some(part) = chain.iter().copied().reduce(|sum, term| f.add(sum, term)) else {
                break;
            };
            total = Some(total.map_or(part, |total| f.add(total, part)));
        }
        let total = total.map_or(last, |total| f.add(total, last));
        self.products.truncate(start);
        let magnitude = f.magnitude(total);
        if !total.is_negative {
            return magnitude;
        }
        let zero = f.constant(0.0);
        f.of(Binary::Sub, zero, magnitude)
    }
}

impl Lanes<'_> {
    /// A product without its sign.
    fn magnitude(&mut self, product: Product) -> Value {
        product.early.map_or(product.late, |early| self.of(Binary::Mul, early, product.late))
    }

    fn add(&mut self, a: Product, b: Product) -> Product {
        // Multiplying first and adding afterwards would take an instruction more.
        let (a, b) = if b.early.is_none() && a.early.is_some() { (b, a) } else { (a, b) };
        let addend = self.magnitude(a);
        let Some(early) = b.early else {
            return match (a.is_negative, b.is_negative) {
                (false, true) => self.of(Binary::Sub, addend, b.late).into(),
                (true, false) => self.of(Binary::Sub, b.late, addend).into(),
                (is_negative, _) => {
                    Product { is_negative, ..self.of(Binary::Add, addend, b.late).into() }
                }
            };
        };
        let op = Op::MulAdd { negate_addend: a.is_negative, negate_product: b.is_negative };
        self.0.push(op, self.1, &[addend, early, b.late]).into()
    }
}
