//! Making a floating node: constant folding, algebraic identities and value numbering. Every rule keeps the bits of
//! the result.

use smallvec::SmallVec;

use crate::ir::{Args, Cond, Function, Id, Op, Packed, Type, eval};

type Lanes = SmallVec<[u64; 16]>;

impl Function {
    /// The simplest node that computes `op` of `args`.
    pub(crate) fn make(&mut self, op: Op, ty: Type, args: &[Id]) -> Id {
        let mut args = Args::from_slice(args);
        if op.is_commutative() || op == Op::Fma {
            let rank = |id: Id| (self.is_literal(id), id);
            if rank(args[0]) > rank(args[1]) {
                args.swap(0, 1);
            }
        }
        if let Some(simpler) = self.evaluate(op, ty, &args).or_else(|| self.simplify(op, ty, &args)) {
            return simpler;
        }
        let varying = match op {
            Op::Extract | Op::Any | Op::All | Op::ToMask => false,
            Op::Vector(_) | Op::FromMask | Op::Shuffle(_) | Op::Pick | Op::Pairs(_) | Op::Longs(_) => true,
            _ => args.iter().any(|&arg| self[arg].varying),
        };
        self.add(op, ty, varying, &args)
    }

    fn is_literal(&self, id: Id) -> bool {
        matches!(self[id].op, Op::Const(_) | Op::Vector(_))
    }

    fn literal_lane(&self, id: Id, lane: usize) -> u64 {
        match self[id].op {
            Op::Vector(table) => self[table][lane],
            _ => self.as_constant(id).expect("the node is a literal"),
        }
    }

    fn literal(&mut self, ty: Type, lanes: impl Iterator<Item = u64>) -> Id {
        let lanes: Lanes = lanes.map(|bits| bits & ty.ones()).collect();
        if lanes.iter().all(|&bits| bits == lanes[0]) {
            return self.constant(ty, lanes[0]);
        }
        let table = self.table(&lanes);
        self.add(Op::Vector(table), ty, true, &[])
    }

    /// Folds a node whose arguments are all literals.
    fn evaluate(&mut self, op: Op, ty: Type, args: &[Id]) -> Option<Id> {
        if !args.iter().all(|&arg| self.is_literal(arg)) {
            return None;
        }
        let count = self.lanes;
        let lane = |arg: usize, lane: usize| args.get(arg).map_or(0, |&id| self.literal_lane(id, lane % count));
        let lanes: Lanes = match op {
            Op::Const(bits) => return Some(self.constant(ty, bits)),
            Op::Vector(table) => Lanes::from_slice(&self[table]),
            Op::Shuffle(table) => self[table]
                .iter()
                .map(|&from| lane(from as usize / count, from as usize))
                .collect(),
            Op::Permute | Op::Extract => (0..count).map(|i| lane(0, lane(1, i) as usize)).collect(),
            Op::FromMask => (0..count).map(|i| lane(0, 0) >> i).collect(),
            Op::Any => Lanes::from_elem((0..count).fold(0, |any, i| any | lane(0, i)), 1),
            Op::All => Lanes::from_elem((0..count).fold(1, |all, i| all & lane(0, i)), 1),
            Op::ToMask => Lanes::from_elem((0..count).fold(0, |bits, i| bits | lane(0, i) << i), 1),
            _ => {
                let from = self[*args.first()?].ty;
                let count = if args.iter().any(|&arg| self[arg].varying) {
                    count
                } else {
                    1
                };
                (0..count)
                    .map(|i| eval::lane(op, ty, from, [0, 1, 2].map(|arg| lane(arg, i))))
                    .collect::<Option<_>>()?
            }
        };
        Some(self.literal(ty, lanes.into_iter()))
    }

    /// The arguments of `id`, if it computes `op`.
    fn parts<const N: usize>(&self, id: Id, op: Op) -> Option<[Id; N]> {
        (self[id].op == op).then(|| std::array::from_fn(|index| self[id].args[index]))
    }

    /// The operands of `id`, if it computes `op` of something and a constant.
    fn with_constant(&self, id: Id, op: Op) -> Option<(Id, u64)> {
        let [value, constant] = self.parts(id, op)?;
        Some((value, self.as_constant(constant)?))
    }

    /// Whether the pointer `next` is plainly 16 bytes past `first`.
    pub(crate) fn is_next_quad(&self, first: Id, next: Id) -> bool {
        let [(base, start), next] = [first, next].map(|id| self.with_constant(id, Op::Add).unwrap_or((id, 0)));
        next == (base, start.wrapping_add(16))
    }

    fn make_with(&mut self, op: Op, value: Id, bits: u64) -> Id {
        let ty = self[value].ty;
        let constant = self.constant(
            if matches!(op, Op::Shl | Op::ShrS | Op::ShrU) {
                Type::Int
            } else {
                ty
            },
            bits,
        );
        self.make(op, ty, &[value, constant])
    }

    /// The bits of an integer that a look at its own node cannot show to be zero.
    pub(crate) fn possible_bits(&self, id: Id) -> u64 {
        let node = &self[id];
        let constant = node.args.get(1).and_then(|arg| self.as_constant(arg.get()?));
        match (node.op, constant) {
            (Op::Const(bits), _) | (Op::And, Some(bits)) => bits,
            (Op::ShrU, Some(count)) => node.ty.ones() >> count,
            (Op::Shl, Some(count)) => node.ty.ones() << count & node.ty.ones(),
            (Op::Load(access), _) => u64::MAX >> (64 - 8 * access.bytes.max(1)) & node.ty.ones(),
            (Op::ToHalf(_), _) => 0xffff,
            (Op::ExtendU, _) => Type::Int.ones(),
            (Op::ToMask, _) => u64::MAX >> (64 - self.lanes.clamp(1, 64)),
            _ => node.ty.ones(),
        }
    }

    fn simplify(&mut self, op: Op, ty: Type, args: &[Id]) -> Option<Id> {
        let &a = args.first()?;
        match op {
            Op::Select => self.simplify_select(ty, a, args[1], args[2]),
            Op::Cmp(cond) => self.simplify_comparison(cond, a, args[1]),
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FAbs => self.simplify_float(op, ty, args),
            Op::FMin if ty == Type::Float => self.simplify_clamp(a, args[1]),
            Op::Shuffle(_) | Op::Permute | Op::Extract | Op::Any | Op::All | Op::ToMask => {
                self.simplify_lanes(op, ty, args)
            }
            _ if args.len() == 1 => self.simplify_unary(op, ty, a),
            _ => match self.as_constant(args[1]) {
                Some(bits) => self.simplify_with_constant(op, ty, a, bits),
                None => self.simplify_binary(op, ty, a, args[1]),
            },
        }
    }

    fn simplify_unary(&mut self, op: Op, ty: Type, a: Id) -> Option<Id> {
        let arg = |index: usize| self[a].args[index];
        Some(match (op, self[a].op) {
            (Op::Not, Op::Not) | (Op::FNeg, Op::FNeg) | (Op::Bitcast, Op::Bitcast) => arg(0),
            (Op::Low, Op::ExtendS | Op::ExtendU | Op::Join) => arg(0),
            (Op::High, Op::Join) => arg(1),
            (Op::High, Op::ExtendU) => self.constant(ty, 0),
            (Op::Not, Op::Cmp(cond)) => self.make(Op::Cmp(cond.negated_and_swapped()), ty, &[arg(1), arg(0)]),
            (Op::Not, Op::FCmp(cond)) => self.make(Op::FCmp(cond.negated()), ty, &[arg(0), arg(1)]),
            (Op::FromMask, Op::ToMask) => arg(0),
            (Op::Round(_), Op::Round(_) | Op::FromInt) => a,
            (Op::Packed(Packed::Bytes([0, 1, 2, 3]) | Packed::Shl16(0) | Packed::ShrS16(0) | Packed::ShrU16(0)), _) => {
                a
            }
            _ => return None,
        })
    }

    fn simplify_binary(&mut self, op: Op, ty: Type, a: Id, b: Id) -> Option<Id> {
        let either = |test: &dyn Fn(Id, Id) -> bool| [(a, b), (b, a)].into_iter().find(|&(x, y)| test(x, y));
        match op {
            Op::And | Op::Or | Op::MinS | Op::MinU | Op::MaxS | Op::MaxU if a == b => Some(a),
            Op::Sub | Op::Xor if a == b => Some(self.constant(ty, 0)),
            Op::And | Op::Or => {
                if either(&|x, y| self.parts(x, Op::Not) == Some([y])).is_some() {
                    return Some(self.constant(ty, if op == Op::Or { u64::MAX } else { 0 }));
                }
                either(&|x, y| self[x].op == op && self[x].args.contains(&y)).map(|(x, _)| x)
            }
            Op::Shl | Op::ShrS | Op::ShrU if self.as_constant(a) == Some(0) => Some(a),
            Op::Join => self
                .parts(a, Op::Low)
                .filter(|&whole| self.parts(b, Op::High) == Some(whole))
                .map(|[x]| x),
            _ => None,
        }
    }

    fn simplify_with_constant(&mut self, op: Op, ty: Type, a: Id, bits: u64) -> Option<Id> {
        let ones = ty.ones();
        let width = u64::from(ty.bits());
        Some(match op {
            Op::Add | Op::Or | Op::Xor | Op::MaxU | Op::Shl | Op::ShrS | Op::ShrU if bits == 0 => a,
            Op::Mul | Op::MulHighS | Op::MulHighU | Op::MinU if bits == 0 => self.constant(ty, 0),
            Op::Join if bits == 0 => self.make(Op::ExtendU, ty, &[a]),
            Op::Sub => self.make_with(Op::Add, a, bits.wrapping_neg()),
            Op::Mul if bits.is_power_of_two() => self.make_with(Op::Shl, a, bits.ilog2().into()),
            Op::DivU if bits.is_power_of_two() => self.make_with(Op::ShrU, a, bits.ilog2().into()),
            Op::DivS if bits == 1 => a,
            Op::And if self.possible_bits(a) & !bits == 0 => a,
            Op::And if self.possible_bits(a) & bits == 0 => self.constant(ty, 0),
            Op::MinU if self.possible_bits(a) <= bits => a,
            Op::Or if bits == ones => self.constant(ty, ones),
            Op::Xor if bits == ones => self.make(Op::Not, ty, &[a]),
            Op::Shl | Op::ShrS | Op::ShrU if bits >= width => self.make_with(op, a, bits % width),
            Op::Shl | Op::ShrS | Op::ShrU => match self.with_constant(a, op)? {
                (x, first) if first + bits < width || op == Op::ShrS => {
                    self.make_with(op, x, (first + bits).min(width - 1))
                }
                _ => self.constant(ty, 0),
            },
            Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::MinS | Op::MinU | Op::MaxS | Op::MaxU => {
                let (x, first) = self.with_constant(a, op)?;
                self.make_with(op, x, eval::lane(op, ty, ty, [first, bits, 0])?)
            }
            _ => return None,
        })
    }

    fn simplify_comparison(&mut self, cond: Cond, a: Id, b: Id) -> Option<Id> {
        let ty = self[a].ty;
        let known = match (cond, self.as_constant(a), self.as_constant(b)) {
            _ if a == b => Some(matches!(cond, Cond::Eq | Cond::LeS | Cond::LeU)),
            (Cond::LtU, _, Some(0)) => Some(false),
            (Cond::LeU, Some(0), _) => Some(true),
            (Cond::LtU, _, Some(limit)) if self.possible_bits(a) < limit => Some(true),
            _ => None,
        };
        if let Some(holds) = known {
            return Some(self.constant(Type::Bool, holds.into()));
        }
        // A boolean that was stored as a number and is now tested.
        let [condition, x, y] = self.parts(a, Op::Select)?;
        let limit = self.as_constant(b)?;
        let outcome = |arm| eval::lane(Op::Cmp(cond), Type::Bool, ty, [self.as_constant(arm)?, limit, 0]);
        let [x, y] = [outcome(x)?, outcome(y)?].map(|holds| self.constant(Type::Bool, holds));
        Some(self.make(Op::Select, Type::Bool, &[condition, x, y]))
    }

    fn simplify_select(&mut self, ty: Type, condition: Id, a: Id, b: Id) -> Option<Id> {
        if let Some(holds) = self.as_constant(condition).or((a == b).then_some(1)) {
            return Some([b, a][holds as usize]);
        }
        if let Some([opposite]) = self.parts(condition, Op::Not) {
            return Some(self.make(Op::Select, ty, &[opposite, b, a]));
        }
        if ty == Type::Bool {
            if self.as_constant(a) == Some(1) {
                return Some(self.make(Op::Or, ty, &[condition, b]));
            }
            let opposite = self.make(Op::Not, ty, &[condition]);
            let a = self.make(Op::And, ty, &[condition, a]);
            let b = self.make(Op::And, ty, &[opposite, b]);
            return Some(self.make(Op::Or, ty, &[a, b]));
        }
        let inner = |arm: Id| self.parts(arm, Op::Select).filter(|&[other, _, _]| other == condition);
        match (inner(a), inner(b)) {
            (Some([_, a, _]), _) => Some(self.make(Op::Select, ty, &[condition, a, b])),
            (_, Some([_, _, b])) => Some(self.make(Op::Select, ty, &[condition, a, b])),
            _ => None,
        }
    }

    fn float_constant(&self, id: Id) -> Option<f64> {
        let bits = self.as_constant(id)?;
        Some(if self[id].ty == Type::Float {
            f32::from_bits(bits as u32).into()
        } else {
            f64::from_bits(bits)
        })
    }

    fn simplify_float(&mut self, op: Op, ty: Type, args: &[Id]) -> Option<Id> {
        let a = args[0];
        let b = *args.get(1).unwrap_or(&args[0]);
        let is = |id: Id, value: f64| self.float_constant(id).is_some_and(|x| x.to_bits() == value.to_bits());
        Some(match op {
            Op::FAdd if is(b, -0.0) => a,
            Op::FSub if is(b, 0.0) => a,
            Op::FMul if is(b, 1.0) => a,
            Op::FMul if is(b, -1.0) => self.make(Op::FNeg, ty, &[a]),
            Op::Fma if is(b, 1.0) => self.make(Op::FAdd, ty, &[a, args[2]]),
            Op::Fma if is(args[2], -0.0) => self.make(Op::FMul, ty, &[a, b]),
            Op::FAdd if self[a].op == Op::FNeg => self.make(Op::FSub, ty, &[b, self[a].args[0]]),
            Op::FAdd if self[b].op == Op::FNeg => self.make(Op::FSub, ty, &[a, self[b].args[0]]),
            Op::FSub if self[b].op == Op::FNeg => self.make(Op::FAdd, ty, &[a, self[b].args[0]]),
            Op::FAbs if matches!(self[a].op, Op::FNeg | Op::FAbs) => self.make(op, ty, &[self[a].args[0]]),
            Op::FDiv => {
                // Only a power of two has an exact reciprocal.
                let exact = |x: &f64| x.to_bits() << 12 == 0 && (1e-30..1e30).contains(&x.abs());
                let reciprocal = 1.0 / self.float_constant(b).filter(exact)?;
                let bits = if ty == Type::Float {
                    (reciprocal as f32).to_bits().into()
                } else {
                    reciprocal.to_bits()
                };
                self.make_with(Op::FMul, a, bits)
            }
            _ => return None,
        })
    }

    /// Floats that are neither negative nor NaN compare as their bits do, and a core has more units for integers.
    fn simplify_clamp(&mut self, value: Id, limit: Id) -> Option<Id> {
        let is_ordinary = |bits: u64| bits == 0 || f32::from_bits(bits as u32).is_normal() && bits >> 31 == 0;
        let (_, low) = self.with_constant(value, Op::FMax)?;
        let high = self.as_constant(limit)?;
        (self[value].varying && is_ordinary(low) && is_ordinary(high)).then(|| {
            let bits = self.make(Op::Bitcast, Type::Int, &[value]);
            let least = self.make_with(Op::MinS, bits, high);
            self.make(Op::Bitcast, Type::Float, &[least])
        })
    }

    fn simplify_lanes(&mut self, op: Op, ty: Type, args: &[Id]) -> Option<Id> {
        let a = args[0];
        let count = self.lanes as u64;
        Some(match op {
            Op::Shuffle(table) => return self.simplify_shuffle(ty, [a, args[1]], Lanes::from_slice(&self[table])),
            Op::ToMask if !self[a].varying => {
                let [all, none] = [u64::MAX >> (64 - count), 0].map(|bits| self.constant(ty, bits));
                self.make(Op::Select, ty, &[a, all, none])
            }
            _ if !self[a].varying => a,
            Op::ToMask => self.make_with(Op::And, self.parts::<1>(a, Op::FromMask)?[0], u64::MAX >> (64 - count)),
            Op::Any | Op::All => {
                let opposite = if op == Op::Any { Op::All } else { Op::Any };
                let answer = self.make(opposite, ty, &self.parts::<1>(a, Op::Not)?);
                self.make(Op::Not, ty, &[answer])
            }
            Op::Permute if !self[args[1]].varying => self.make(Op::Extract, ty, args),
            Op::Permute => {
                let Op::Vector(table) = self[args[1]].op else {
                    return None;
                };
                let sources: Lanes = self[table].iter().map(|lane| lane % count).collect();
                self.shuffle(ty, [a, a], &sources)
            }
            _ => {
                let (Op::Shuffle(table), lane) = (self[a].op, self.as_constant(args[1])?) else {
                    return None;
                };
                let source = self[table][(lane % count) as usize];
                let value = self[a].args[(source / count) as usize];
                let lane = self.constant(Type::Int, source % count);
                self.make(Op::Extract, ty, &[value, lane])
            }
        })
    }

    pub(super) fn shuffle(&mut self, ty: Type, inputs: [Id; 2], sources: &[u64]) -> Id {
        let table = self.table(sources);
        self.make(Op::Shuffle(table), ty, &inputs)
    }

    /// Leaves a shuffle whose first lane comes from its first input, and whose inputs are the same if it needs only one.
    fn simplify_shuffle(&mut self, ty: Type, inputs: [Id; 2], sources: Lanes) -> Option<Id> {
        let count = self.lanes as u64;
        let pick = |inputs: &[Id], source: u64| (inputs[(source / count) as usize], source % count);
        let direct: SmallVec<[(Id, u64); 16]> = sources.iter().map(|&source| pick(&inputs, source)).collect();
        let look_through = |&(id, lane): &(Id, u64)| match self[id].op {
            Op::Shuffle(table) => pick(&self[id].args, self[table][lane as usize]),
            _ => (id, lane),
        };
        let composed: SmallVec<[(Id, u64); 16]> = direct.iter().map(look_through).collect();
        // Two shuffles become one only where that needs a single input: other results can be dearer than the pair.
        let picks = if composed.iter().all(|pick| pick.0 == composed[0].0) {
            composed
        } else {
            direct
        };
        let first = picks[0].0;
        let second = picks.iter().map(|pick| pick.0).find(|&id| id != first).unwrap_or(first);
        let source = |(own, &(id, lane)): (u64, &(Id, u64))| {
            u64::from(id != first) * count + if self[id].varying { lane } else { own }
        };
        let canonical: Lanes = (0..).zip(&picks).map(source).collect();
        if canonical.iter().copied().eq(0..count) {
            return Some(first);
        }
        ([first, second] != inputs || canonical != sources).then(|| self.shuffle(ty, [first, second], &canonical))
    }
}
