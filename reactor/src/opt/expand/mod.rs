//! Rewrites what the target lacks in terms of what it has, using the builder.
//!
//! Afterwards there is no `Double` and no varying `Long`: a 64-bit value is one of the forms of [`Words`].
//! Invariant loads float, below the branch that guards them.

mod double;
mod half;
mod integer;
mod long;
mod memory;
mod quotient;
mod rotate;
mod words;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Capabilities;
use crate::build::{edit, make, place};
use crate::ir::cfg::Cfg;
use crate::ir::{Args, Block, Function, Id, Node, Op, Type};
use crate::{Bool, Float, Int, Long, Value};
use words::Words;

struct Expander<'a> {
    old: &'a Function,
    target: Capabilities,
    cfg: Cfg,
    divisors: quotient::Divisors,
    /// The guards under which each invariant load has been made.
    loads: FxHashMap<(Op, Args), SmallVec<[Block; 2]>>,
    /// A stack slot for masked-off scalar accesses to go to.
    sink: Option<Long>,
}

fn lowered(ty: Type) -> Type {
    if ty == Type::Double { Type::Long } else { ty }
}

pub(super) fn run(old: &Function, uses: &[u32], target: Capabilities) -> Function {
    let mut expander = Expander {
        old,
        target,
        cfg: Cfg::new(old),
        divisors: quotient::Divisors::count(old, uses, target),
        loads: FxHashMap::default(),
        sink: None,
    };
    let mut map = vec![Words::One(Id::NONE); old.nodes.len()];
    let phis = || {
        old.blocks
            .iter()
            .flat_map(|data| data.phis.iter().map(|&phi| (phi, &old[phi])))
    };
    old.skeleton().extend(|| {
        for (phi, node) in phis() {
            let add = |ty| edit(|function| function.add_phi(old.origins[phi.index()], ty, node.varying, &[]));
            map[phi.index()] = match node.varying && node.ty.bits() == 64 {
                true => Words::Pairs([(); 2].map(|()| Int::from_id(add(Type::Int)))),
                false => Words::One(add(lowered(node.ty))),
            };
        }
        for id in old
            .ids()
            .filter(|&id| uses[id.index()] > 0 && !matches!(old[id].op, Op::Phi(_)))
        {
            edit(|function| function.current = old.origins[id.index()]);
            let words = |arg: &Id| arg.get().map_or(Words::One(Id::NONE), |arg| map[arg.index()]);
            let args: SmallVec<[Words; 4]> = old[id].args.iter().map(words).collect();
            let rotated = rotate::find(old, &old[id])
                .filter(|(value, _)| map[value.index()].is_varying())
                .and_then(|(value, count)| rotate::expand(old[id].ty, map[value.index()], count, target));
            map[id.index()] = rotated.unwrap_or_else(|| expander.node(&old[id], &args));
        }
        let push = |phi: Id, arg: Id| edit(|function| function.nodes[phi.index()].args.push(arg));
        for (phi, node) in phis() {
            for arg in node.operands().map(|arg| map[arg.index()]) {
                match map[phi.index()] {
                    Words::Pairs(phis) => phis
                        .into_iter()
                        .zip(arg.pairs())
                        .for_each(|(phi, arg)| push(phi.id(), arg.id())),
                    phi => push(phi.id(), arg.id()),
                }
            }
        }
        for (index, data) in old.blocks.iter().enumerate() {
            if let Some(value) = data.exit.operand().map(|value| map[value.index()].id()) {
                edit(|function| *function.blocks[index].exit.operand_mut().expect("the exit is a copy") = value);
            }
        }
    })
}

/// The same operation on new arguments.
fn copy(op: Op, ty: Type, args: &[Words]) -> Words {
    let args: Args = args.iter().map(|arg| arg.id()).collect();
    Words::One(edit(|function| function.make(op, ty, &args)))
}

impl Expander<'_> {
    fn node(&mut self, node: &Node, args: &[Words]) -> Words {
        let Node { op, ty, .. } = *node;
        let from = node.operands().next().map_or(ty, |arg| self.old[arg].ty);
        match op {
            Op::Load(access) => self.load(access, ty, args),
            Op::Store(access) => self.store(access, args),
            Op::LoadQuads(_) | Op::LoadHalfQuads(_) => {
                Words::One(self.read(op, ty, true, &args.iter().map(|arg| arg.id()).collect::<Args>()))
            }
            _ if op.has_effect() => Words::One(place(
                op,
                ty,
                node.varying,
                &args.iter().map(|arg| arg.id()).collect::<Args>(),
            )),
            Op::Const(_) => copy(op, lowered(ty), &[]),
            Op::Vector(table) if ty.bits() == 64 => [0, 32]
                .map(|shift| Int::from_fn(|lane| (self.old[table][lane] >> shift) as i32))
                .into(),
            Op::Shuffle(_) | Op::Permute | Op::Extract if ty == Type::Bool => move_booleans(op, args),
            Op::Select | Op::Shuffle(_) | Op::Permute | Op::Extract if ty.bits() == 64 => long::moved(op, args),
            Op::Bitcast if ty.bits() == 64 => args[0],
            Op::ToInt | Op::FromInt if ty == Type::Long || from == Type::Long => {
                double::convert_long(ty, from, args[0])
            }
            _ if ty == Type::Double || from == Type::Double => double::expand(op, ty, from, args),
            Op::FDiv if self.divisors.shares_reciprocal(self.old, node) => {
                quotient::expand(args[0].get(), args[1].get()).into()
            }
            Op::ToMask | Op::FromMask => copy(op, ty, args),
            Op::DivS | Op::DivU => integer::divide(op, ty, args[0], args[1], self.target),
            _ if (ty == Type::Long || from == Type::Long) && args.iter().any(|arg| arg.is_varying()) => {
                long::expand(op, args, self.target)
            }
            Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes if ty == Type::Int => {
                integer::count(op, args[0].get(), self.target).into()
            }
            Op::Shl | Op::ShrS | Op::ShrU if ty == Type::Int => integer::shift(op, args[0].get(), args[1].get()).into(),
            Op::FromHalf if !self.target.half_conversions => half::from_half(args[0].get()).into(),
            Op::ToHalf(rounding) if !self.target.half_conversions => {
                half::to_half(args[0].get::<Float>(), rounding).into()
            }
            _ => copy(op, ty, args),
        }
    }
}

/// Masks cannot be shuffled, so they travel as integers.
fn move_booleans(op: Op, args: &[Words]) -> Words {
    let widen = |index: usize| args[index].get::<Bool>().select(Int::from(-1), 0).id();
    match op {
        Op::Extract => {
            let lane = args[1].get::<Int>() & (crate::lanes() as u32 - 1);
            ((args[0].get::<Bool>().to_mask() >> lane) & 1).ne(0)
        }
        Op::Permute => make::<Int>(op, &[widen(0), args[1].id()]).lt_s(0),
        _ => make::<Int>(op, &[widen(0), widen(1)]).lt_s(0),
    }
    .into()
}
