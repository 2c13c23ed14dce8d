//! Subgroup and quad instructions. A subgroup has at most 64 invocations, so a ballot is one `I64`.

use spirv::{BuiltIn, GroupOperation, Op};

use super::Translator;
use super::scalar::{Scalar, Scalars};
use crate::ir::{self, BinaryOp, Scan, SystemValue, Type, UnaryOp};
use crate::spirv::error::{Error, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};

fn combiner(op: Op) -> Option<BinaryOp> {
    Some(match op {
        Op::GroupNonUniformIAdd => BinaryOp::IAdd,
        Op::GroupNonUniformFAdd => BinaryOp::FAdd,
        Op::GroupNonUniformIMul => BinaryOp::IMul,
        Op::GroupNonUniformFMul => BinaryOp::FMul,
        Op::GroupNonUniformSMin => BinaryOp::SMin,
        Op::GroupNonUniformUMin => BinaryOp::UMin,
        Op::GroupNonUniformFMin => BinaryOp::NMin,
        Op::GroupNonUniformSMax => BinaryOp::SMax,
        Op::GroupNonUniformUMax => BinaryOp::UMax,
        Op::GroupNonUniformFMax => BinaryOp::NMax,
        Op::GroupNonUniformBitwiseAnd | Op::GroupNonUniformLogicalAnd => BinaryOp::And,
        Op::GroupNonUniformBitwiseOr | Op::GroupNonUniformLogicalOr => BinaryOp::Or,
        Op::GroupNonUniformBitwiseXor | Op::GroupNonUniformLogicalXor => BinaryOp::Xor,
        _ => return None,
    })
}

impl<'a> Translator<'a> {
    pub(super) fn subgroup(&mut self, instruction: &Instruction) -> Result<bool> {
        use Op::*;
        let op = instruction.op;
        let has_no_scope = matches!(
            op,
            SubgroupBallotKHR
                | SubgroupFirstInvocationKHR
                | SubgroupReadInvocationKHR
                | SubgroupAllKHR
                | SubgroupAnyKHR
                | SubgroupAllEqualKHR
                | GroupNonUniformQuadAllKHR
                | GroupNonUniformQuadAnyKHR
        );
        let args = instruction
            .operands
            .get(usize::from(!has_no_scope)..)
            .unwrap_or_default();
        let one = |scalar| Scalars::from_slice(&[scalar]);
        let scalars = match op {
            GroupNonUniformElect => one(self.emitter.value(ir::Op::Elect, &[], Type::Bool)),
            GroupNonUniformAll | SubgroupAllKHR => self.each(ir::Op::All, args[0], None)?,
            GroupNonUniformAny | SubgroupAnyKHR => self.each(ir::Op::Any, args[0], None)?,
            GroupNonUniformQuadAnyKHR => self.each(ir::Op::QuadAny, args[0], None)?,
            GroupNonUniformQuadAllKHR => one(!(!self.scalar(args[0])?).apply(ir::Op::QuadAny, Type::Bool)),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                let first = self.each(ir::Op::BroadcastFirst, args[0], None)?;
                let value = self.numeric(args[0])?;
                let all = self.emitter.constant(Type::Bool, 1);
                one(value
                    .iter()
                    .zip(first)
                    .fold(all, |all, (own, first)| all & own.equals(first))
                    .apply(ir::Op::All, Type::Bool))
            }
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
                self.each(ir::Op::BroadcastFirst, args[0], None)?
            }
            GroupNonUniformBroadcast
            | SubgroupReadInvocationKHR
            | GroupNonUniformShuffle
            | GroupNonUniformShuffleXor
            | GroupNonUniformShuffleUp
            | GroupNonUniformShuffleDown
            | GroupNonUniformRotateKHR => {
                let source = self.shuffle_source(op, args)?;
                self.each(ir::Op::Shuffle, args[0], Some(source))?
            }
            GroupNonUniformQuadBroadcast => {
                let source = self.integer(args[1])?.resize(Type::I32, false);
                self.each(ir::Op::QuadShuffle, args[0], Some(source))?
            }
            GroupNonUniformQuadSwap => {
                let direction = self.constant(args[1])?;
                require(direction < 3, "the direction is beyond 2")?;
                self.each(ir::Op::QuadSwap(direction as u32 + 1), args[0], None)?
            }
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let [low, high] = self.scalar(args[0])?.apply(ir::Op::Ballot, Type::I64).halves();
                Scalars::from([low, high, low.like(0), low.like(0)])
            }
            GroupNonUniformInverseBallot | GroupNonUniformBallotBitExtract => {
                let index = args
                    .get(1)
                    .map_or(Ok(self.system(SystemValue::SubgroupInvocation)), |&id| self.integer(id))?;
                one(!(self.ballot(args[0])? >> index & 1).equals(0))
            }
            GroupNonUniformBallotBitCount | GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => one(self
                .count_ballot(op, args)?
                .resize(self.result_component(instruction)?, true)),
            _ => {
                let Some(combine) = combiner(op) else { return Ok(false) };
                let scan = self.scan(args[0], args.get(2))?;
                self.each(ir::Op::Reduce(combine, scan), args[1], None)?
            }
        };
        self.define(instruction, &scalars)
    }

    /// Applies `op` to each component of a value, with an optional second argument.
    fn each(&mut self, op: ir::Op, id: Id, second: Option<Scalar<'a>>) -> Result<Scalars<'a>> {
        let value = self.numeric(id)?;
        let args = |first| [first].into_iter().chain(second).collect::<Scalars>();
        Ok(value
            .iter()
            .map(|&scalar| self.emitter.value(op.clone(), &args(scalar), scalar.ty))
            .collect())
    }

    fn shuffle_source(&mut self, op: Op, args: &[Id]) -> Result<Scalar<'a>> {
        let operand = self.integer(args[1])?.resize(Type::I32, false);
        let own = self.system(SystemValue::SubgroupInvocation);
        Ok(match (op, args.get(2)) {
            (Op::GroupNonUniformShuffleXor, _) => own ^ operand,
            (Op::GroupNonUniformShuffleUp, _) => own - operand,
            (Op::GroupNonUniformShuffleDown | Op::GroupNonUniformRotateKHR, None) => own + operand,
            (_, Some(&cluster)) => {
                let within = self.constant(cluster)?.wrapping_sub(1) as i64;
                (own + operand) & within | own & !within
            }
            _ => operand,
        })
    }

    /// The bits of a ballot that stand for invocations.
    fn ballot(&mut self, id: Id) -> Result<Scalar<'a>> {
        let words = self.numeric(id)?;
        require_fit(words.len() == 4)?;
        Ok(words[0].with_high(words[1]) & self.whole_subgroup())
    }

    fn count_ballot(&mut self, op: Op, args: &[u32]) -> Result<Scalar<'a>> {
        let bits = self.ballot(args[args.len() - 1])?;
        Ok(match op {
            Op::GroupNonUniformBallotFindLSB => bits.unary(UnaryOp::FindLsb),
            Op::GroupNonUniformBallotFindMSB => bits.unary(UnaryOp::FindMsb),
            _ => match self.scan(args[0], None)? {
                Scan::Inclusive => bits & self.subgroup_mask(BuiltIn::SubgroupLeMask),
                Scan::Exclusive => bits & self.subgroup_mask(BuiltIn::SubgroupLtMask),
                _ => bits,
            }
            .unary(UnaryOp::BitCount),
        })
    }

    fn scan(&mut self, operation: u32, cluster: Option<&Id>) -> Result<Scan> {
        Ok(match (GroupOperation::from_u32(operation), cluster) {
            (Some(GroupOperation::Reduce), _) => Scan::Reduce,
            (Some(GroupOperation::InclusiveScan), _) => Scan::Inclusive,
            (Some(GroupOperation::ExclusiveScan), _) => Scan::Exclusive,
            (Some(GroupOperation::ClusteredReduce), Some(&size)) => match self.constant(size)? {
                size if size >= self.info.subgroup_size.into() => Scan::Reduce,
                size => Scan::Clustered(size as u32),
            },
            _ => return Err(Error::unsupported("group operation", operation)),
        })
    }
}
