//! Instructions that work on each element of a matrix by itself, in a loop over the invocation's own.

use spirv::Op;

use super::Matrix;
use crate::spirv::error::{Error, Result, require, require_fit};
use crate::spirv::reader::{Id, Instruction};
use crate::spirv::translate::scalar::Scalar;
use crate::spirv::translate::{Entity, Operand, Translator};

/// What a callback counts towards the limit on nesting, for the stack that lies between its caller and it.
const CALLBACK_DEPTH: u32 = 4;

/// The ordinary instructions that may take matrices.
#[rustfmt::skip]
fn takes_matrices(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        FNegate | SNegate | FAdd | IAdd | FSub | ISub | FMul | IMul | FDiv | SDiv | UDiv | MatrixTimesScalar | Bitcast
            | FConvert | SConvert | UConvert | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF
    )
}

/// What is passed to a callback.
pub(super) enum Argument<'a> {
    Scalar(Scalar<'a>),
    Any(Entity<'a>),
}

impl<'a> Translator<'a> {
    /// Arithmetic or a conversion, if its result is a matrix.
    pub(super) fn elementwise(&mut self, instruction: &Instruction) -> Result<bool> {
        if !takes_matrices(instruction.op) {
            return Ok(false);
        }
        let Some((_, element)) = self.ty(instruction.ty)?.as_cooperative() else {
            return Ok(false);
        };
        let (op, ids) = match instruction.op {
            Op::MatrixTimesScalar if element.is_float() => (Op::FMul, &instruction.operands[..1]),
            Op::MatrixTimesScalar => (Op::IMul, &instruction.operands[..1]),
            op => (op, instruction.operands),
        };
        let sources = ids.iter().map(|&id| self.matrix_value(id));
        let sources: Vec<Matrix> = sources.collect::<Result<_>>()?;
        let result = self.matrix_result(instruction)?;
        require(
            !result.is_bfloat || matches!(op, Op::FConvert | Op::ConvertSToF | Op::ConvertUToF | Op::Bitcast),
            "bfloat16 has no arithmetic",
        )?;
        self.on_each_element(&Instruction { op, ..*instruction }, result, &sources)?;
        Ok(true)
    }

    /// Gives `result` the elements of `source` in its own type. They belong to the instruction's first operand.
    pub(super) fn convert(&mut self, instruction: &Instruction, result: Matrix, source: Matrix) -> Result<()> {
        let op = match (source.holds_floats(), result.holds_floats()) {
            (true, true) => Op::FConvert,
            (true, false) if result.is_signed => Op::ConvertFToS,
            (true, false) => Op::ConvertFToU,
            (false, true) if source.is_signed => Op::ConvertSToF,
            (false, true) => Op::ConvertUToF,
            (false, false) if source.is_signed => Op::SConvert,
            (false, false) => Op::UConvert,
        };
        self.on_each_element(&Instruction { op, ..*instruction }, result, &[source])
    }

    /// Fills `result` by the same instruction on scalars. The ids of its first operands are bound to one element of
    /// `sources` after another.
    fn on_each_element(&mut self, instruction: &Instruction, result: Matrix, sources: &[Matrix]) -> Result<()> {
        let on_scalars = Instruction {
            ty: self.component_of(instruction.result)?,
            ..*instruction
        };
        let mut operands = Vec::new();
        let mut wholes = vec![(instruction.result, self.entity(instruction.result)?)];
        for (&id, &matrix) in instruction.operands.iter().zip(sources) {
            require_fit(matrix.extent == result.extent)?;
            operands.push((id, matrix, self.component_of(id)?));
            wholes.push((id, self.entity(id)?));
        }
        self.fill(result, |this, index| {
            for (id, matrix, ty) in operands {
                let element = this.typed_scalar(ty, this.own_element(matrix, index))?;
                this.bind(id, element)?;
            }
            require_fit(this.arithmetic(&on_scalars)? || this.pointer_instruction(&on_scalars)?)?;
            this.scalar(instruction.result)
        })?;
        wholes.into_iter().try_for_each(|(id, whole)| self.bind(id, whole))
    }

    /// `OpCooperativeMatrixPerElementOpNV`.
    pub(super) fn per_element(&mut self, instruction: &Instruction) -> Result<()> {
        let (source, callback) = (instruction.operands[0], instruction.operands[1]);
        // The callback gets one element of each matrix, and any other operand as it is.
        let mut operands: Vec<(Id, Option<Matrix>)> = vec![(source, Some(self.matrix_value(source)?))];
        for &id in &instruction.operands[2..] {
            let is_matrix = self.component_of(id).is_ok();
            operands.push((id, is_matrix.then(|| self.matrix_value(id)).transpose()?));
        }
        let result = self.matrix_result(instruction)?;
        self.fill(result, |this, index| {
            let mut arguments = Vec::from(this.coordinates(result.extent, index).map(Argument::Scalar));
            for (id, matrix) in operands {
                require_fit(matrix.is_none_or(|matrix| matrix.extent == result.extent))?;
                arguments.push(match matrix {
                    Some(matrix) => Argument::Scalar(this.own_element(matrix, index)),
                    None => Argument::Any(this.entity(id)?),
                });
            }
            this.call_back(callback, arguments)
        })
    }

    /// Inlines a function that gives a scalar.
    pub(super) fn call_back(&mut self, callback: Id, arguments: Vec<Argument<'a>>) -> Result<Scalar<'a>> {
        let module = self.module;
        let parameters = &module.functions[module.function_index(callback)?].parameters;
        require_fit(parameters.len() == arguments.len())?;
        let entity = |(argument, &parameter): (Argument<'a>, &usize)| match argument {
            Argument::Scalar(scalar) => self.typed_scalar(module.instructions[parameter].ty, scalar),
            Argument::Any(entity) => Ok(entity),
        };
        let entities = arguments
            .into_iter()
            .zip(parameters)
            .map(entity)
            .collect::<Result<_>>()?;
        self.depth += CALLBACK_DEPTH;
        let result = self.inline(callback, entities)?;
        self.depth -= CALLBACK_DEPTH;
        match result {
            Some(Entity::Value(value)) if value.len() == 1 => Ok(value[0]),
            _ => Err(Error::wrong_type(callback, "a function that gives a scalar")),
        }
    }

    /// The type of the elements of the matrix `id`.
    fn component_of(&mut self, id: Id) -> Result<Id> {
        let matrix = match self.entity(id)? {
            Entity::Bulk(ty, _) | Entity::Value(Operand { ty, .. }) => ty.as_cooperative(),
            _ => None,
        };
        Ok(matrix.ok_or_else(|| super::not_a_matrix(id))?.0.component)
    }

    fn typed_scalar(&self, ty: Id, scalar: Scalar<'a>) -> Result<Entity<'a>> {
        let ty = self.ty(ty)?;
        require_fit(ty.scalar_types()? == [scalar.ty])?;
        Ok(Entity::Value(Operand {
            ty,
            scalars: [scalar].into(),
        }))
    }
}
