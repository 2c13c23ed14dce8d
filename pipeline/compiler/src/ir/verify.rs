//! Checks the invariants of the IR. Lowering relies on them, so a program that passes here can be lowered.

use super::probe::{Check, INVOCATION_WORDS, MAX_DETAILS};
use super::{
    AtomicOp, BinaryOp, Block, CompareOp, Dimension, Exit, ImageInst, ImageKind, Inst, InterpolateAt, Label, Node, Op,
    Program, Role, Scan, Space, Type, UnaryOp, Value, Word,
};

/// A broken invariant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum VerifyError {
    #[error("v{} is used where it is not visible", .0.0)]
    Invisible(Value),
    #[error("v{} is defined twice, or is a constant", .0.0)]
    Redefined(Value),
    #[error("label L{} is used twice, or does not name a fitting enclosing construct", .0.0)]
    Label(Label),
    #[error("a block yields outside an if or scope")]
    Yield,
    #[error("{found:?} is passed where {expected:?} is expected")]
    Arguments { expected: Vec<Type>, found: Vec<Type> },
    #[error("{op:?} cannot take {args:?} and give {results:?}")]
    Operands {
        op: Op,
        args: Vec<Type>,
        results: Vec<Type>,
    },
}

/// Checks the invariants listed in the module documentation of [`crate::ir`].
pub fn verify(program: &Program) -> Result<(), VerifyError> {
    let mut verifier = Verifier {
        program,
        states: vec![State::Undefined; program.value_count()],
        labels_seen: vec![false; program.label_count()],
        enclosing: Vec::new(),
    };
    verifier.block(&program.body, None)
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    Gone,
}

struct Construct<'a> {
    label: Label,
    results: &'a [Value],
    params: Option<&'a [Value]>,
}

struct Verifier<'a> {
    program: &'a Program,
    states: Vec<State>,
    labels_seen: Vec<bool>,
    enclosing: Vec<Construct<'a>>,
}

impl<'a> Verifier<'a> {
    fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.program.ty(value)).collect()
    }

    fn read(&self, values: &[Value]) -> Result<(), VerifyError> {
        let hidden = |value: &&Value| {
            self.program.as_constant(**value).is_none() && self.states[value.index()] != State::Visible
        };
        values
            .iter()
            .find(hidden)
            .map_or(Ok(()), |&value| Err(VerifyError::Invisible(value)))
    }

    fn define(&mut self, values: &[Value]) -> Result<(), VerifyError> {
        for &value in values {
            if self.states[value.index()] != State::Undefined || self.program.as_constant(value).is_some() {
                return Err(VerifyError::Redefined(value));
            }
            self.states[value.index()] = State::Visible;
        }
        Ok(())
    }

    fn hide(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.states[value.index()] = State::Gone);
    }

    fn pass(&self, args: &[Value], expected: Vec<Type>) -> Result<(), VerifyError> {
        let found = self.types(args);
        if found == expected {
            Ok(())
        } else {
            Err(VerifyError::Arguments { expected, found })
        }
    }

    fn construct(&mut self, construct: Construct<'a>, body: &'a Block) -> Result<(), VerifyError> {
        if std::mem::replace(&mut self.labels_seen[construct.label.index()], true) {
            return Err(VerifyError::Label(construct.label));
        }
        let yields = construct.params.is_none().then_some(construct.results);
        self.enclosing.push(construct);
        self.block(body, yields)?;
        self.enclosing.pop();
        Ok(())
    }

    fn block(&mut self, block: &'a Block, yields: Option<&'a [Value]>) -> Result<(), VerifyError> {
        for node in &block.nodes {
            self.read(node.args())?;
            match node {
                Node::Inst(inst) => self.inst(inst)?,
                Node::If(node) => {
                    self.pass(&[node.condition], vec![Type::Bool])?;
                    self.block(&node.then, Some(&node.results))?;
                    self.block(&node.otherwise, Some(&node.results))?;
                }
                Node::Loop(node) => {
                    self.define(&node.params)?;
                    self.pass(&node.initial, self.types(&node.params))?;
                    let construct = Construct {
                        label: node.label,
                        results: &node.results,
                        params: Some(&node.params),
                    };
                    self.construct(construct, &node.body)?;
                    self.hide(&node.params);
                }
                Node::Scope(node) => {
                    self.construct(
                        Construct {
                            label: node.label,
                            results: &node.results,
                            params: None,
                        },
                        &node.body,
                    )?;
                }
            }
            self.define(node.results())?;
        }
        self.read(block.exit.args())?;
        let find = |label| self.enclosing.iter().rev().find(|construct| construct.label == label);
        let targets = match block.exit {
            Exit::Yield(_) => yields.ok_or(VerifyError::Yield)?,
            Exit::Break(label, _) => find(label).ok_or(VerifyError::Label(label))?.results,
            Exit::Continue(label, _) => find(label)
                .and_then(|target| target.params)
                .ok_or(VerifyError::Label(label))?,
            Exit::Return => &[],
        };
        self.pass(block.exit.args(), self.types(targets))?;
        block.nodes.iter().for_each(|node| self.hide(node.results()));
        Ok(())
    }

    fn inst(&self, inst: &Inst) -> Result<(), VerifyError> {
        let args = self.types(&inst.args);
        let results = self.types(&inst.results);
        if fits(self.program, &inst.op, &args, &results) {
            return Ok(());
        }
        Err(VerifyError::Operands {
            op: inst.op.clone(),
            args,
            results,
        })
    }
}

fn is_word(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::F32)
}

fn words_exist(first: Word, count: u32) -> bool {
    count > 0 && first.index() + count as usize <= Word::COUNT
}

/// Whether `op` may take and give values of these types.
pub(crate) fn fits(program: &Program, op: &Op, args: &[Type], results: &[Type]) -> bool {
    use Type::{Bool, F16, F32, I32, I64};
    match (op, args, results) {
        (Op::Unary(op), &[a], &[r]) => unary_fits(*op, a, r),
        (Op::Binary(BinaryOp::Shl | BinaryOp::UShr | BinaryOp::SShr), &[a, b], &[r]) => {
            a == r && a.is_int() && b == I32
        }
        (Op::Binary(op), &[a, b], &[r]) => a == r && b == r && binary_fits(*op, r),
        (Op::Compare(CompareOp::IEq | CompareOp::INe), &[a, b], [Bool]) => a == b && !a.is_float(),
        (Op::Compare(CompareOp::FEq | CompareOp::FNe | CompareOp::FLt | CompareOp::FLe), &[a, b], [Bool]) => {
            a == b && a.is_float()
        }
        (Op::Compare(_), &[a, b], [Bool]) => a == b && a.is_int(),
        (Op::Fma, &[a, b, c], &[r]) => [a, b, c] == [r; 3] && r.is_float(),
        (Op::Select, &[Bool, a, b], &[r]) => a == r && b == r,
        (Op::UConvert | Op::SConvert, [a], [r]) => a.is_int() && r.is_int(),
        (Op::FConvert(_), [a], [r]) => a.is_float() && r.is_float(),
        (Op::UToF | Op::SToF, [a], [r]) => a.is_int() && r.is_float(),
        (Op::FToU | Op::FToS, [a], [r]) => a.is_float() && r.is_int(),
        (Op::Bitcast, [a], [r]) => a.bits() == r.bits(),
        (Op::Pack64, [I32, I32], [I64]) | (Op::Low32 | Op::High32, [I64], [I32]) => true,
        (Op::Dot4x8(..) | Op::BufferSize, [I32, I32], [I32]) => true,
        (Op::Offset(op), _, [I32]) => args == &[I32; 2][..op.arity()],
        (Op::Load(space), _, [_]) => after_address(program, *space, args).is_some_and(<[Type]>::is_empty),
        (Op::Store(space), _, []) => {
            *space != Space::PushConstant && after_address(program, *space, args).is_some_and(|rest| rest.len() == 1)
        }
        (Op::Atomic(space, op), ..) => {
            matches!(space, Space::Shared | Space::Buffer | Space::Physical)
                && after_address(program, *space, args).is_some_and(|rest| atomic_fits(*op, rest, results))
        }
        (Op::Image(image), ..) => image_fits(image, args, results),
        (Op::Matrix(matrix), ..) => matrix.fits(program, args, results),
        (Op::StructureAddress, [I32, I32], [I64]) => true,
        (Op::Ray(op), ..) => program.ray_queries > 0 && op.fits(args, results),
        (Op::System(value), [], &[r]) => value.ty() == r,
        (Op::Input(word), [], &[ty]) | (Op::Output(word), &[ty], []) => is_word(ty) && words_exist(*word, 1),
        (Op::InputAt { first, count } | Op::LoadOutputAt { first, count }, [I32, I32], &[ty])
        | (Op::OutputAt { first, count }, &[I32, I32, ty], []) => is_word(ty) && words_exist(*first, *count),
        (Op::Interpolate { first, count, at }, [I32, rest @ ..], [F32]) => {
            let expected: &[Type] = match at {
                InterpolateAt::Centroid => &[],
                InterpolateAt::Sample => &[I32],
                InterpolateAt::Offset => &[F32, F32],
            };
            rest == expected && words_exist(*first, *count)
        }
        (Op::Derivative { .. }, &[a], &[r]) => a == r && matches!(a, F16 | F32),
        (Op::Discard | Op::BeginInterlock | Op::EndInterlock | Op::Barrier | Op::Fence { .. }, [], []) => true,
        (Op::Suspend, [], []) => true,
        (Op::EmitVertex(stream) | Op::EndPrimitive(stream), [], []) => *stream < 4,
        (Op::IsHelper | Op::Elect, [], [Bool]) | (Op::All | Op::Any | Op::QuadAny, [Bool], [Bool]) => true,
        (Op::Ballot, [Bool], [I64]) | (Op::Clock, [], [I64]) => true,
        (Op::BroadcastFirst | Op::QuadSwap(1..=3), [a], [r]) | (Op::Shuffle | Op::QuadShuffle, [a, I32], [r]) => a == r,
        (Op::Reduce(op, scan), &[a], &[r]) => {
            use BinaryOp::*;
            let combines = matches!(op, IAdd | IMul | UMin | UMax | SMin | SMax | And | Or | Xor)
                || matches!(op, FAdd | FMul | FMin | FMax | NMin | NMax);
            let clusters = !matches!(scan, Scan::Clustered(size) if !size.is_power_of_two());
            a == r && combines && clusters && binary_fits(*op, r)
        }
        (Op::Print(format), _, []) => (*format as usize) < program.strings.len(),
        (Op::Probe(index), [Bool, words @ ..], results) => program.probes.get(*index as usize).is_some_and(|probe| {
            let expected: &[Type] = if matches!(probe.check, Check::Address(_)) {
                &[I64]
            } else {
                &[]
            };
            let counts = INVOCATION_WORDS..=INVOCATION_WORDS + MAX_DETAILS;
            results == expected && counts.contains(&words.len()) && words.iter().all(|&ty| ty == I32)
        }),
        _ => false,
    }
}

fn unary_fits(op: UnaryOp, arg: Type, result: Type) -> bool {
    use UnaryOp::*;
    match op {
        BitCount | FindLsb | FindMsb => arg.is_int() && result == Type::I32,
        _ if arg != result => false,
        Not => !arg.is_float(),
        INeg | IAbs | BitReverse => arg.is_int(),
        FNeg | FAbs | Floor | Ceil | Trunc | RoundEven | Sqrt | InverseSqrt => arg.is_float(),
        _ => matches!(arg, Type::F16 | Type::F32),
    }
}

fn binary_fits(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    match op {
        And | Or | Xor => !ty.is_float(),
        FAdd | FSub | FMul | FDiv | FMin | FMax | NMin | NMax => ty.is_float(),
        Pow | Atan2 => matches!(ty, Type::F16 | Type::F32),
        _ => ty.is_int(),
    }
}

fn after_address<'a>(program: &Program, space: Space, args: &'a [Type]) -> Option<&'a [Type]> {
    match space {
        Space::Private(variable) if variable.index() >= program.variables.len() => None,
        Space::Physical => args.strip_prefix(&[Type::I64]),
        _ => args.strip_prefix(&[Type::I32; 3][..space.address_args()]),
    }
}

fn atomic_fits(op: AtomicOp, operands: &[Type], results: &[Type]) -> bool {
    let Some(&ty) = results.first().or(operands.first()) else {
        return false;
    };
    let (counts, type_fits) = match op {
        AtomicOp::Load => ((0, 1), true),
        AtomicOp::Store => ((1, 0), true),
        AtomicOp::Exchange => ((1, 1), true),
        AtomicOp::CompareExchange => ((2, 1), ty.is_int()),
        AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax => ((1, 1), ty.is_float()),
        _ => ((1, 1), ty.is_int()),
    };
    let size_fits = ty.bits() >= 32 || ty == Type::F16;
    counts == (operands.len(), results.len()) && type_fits && size_fits && operands.iter().all(|&each| each == ty)
}

fn image_fits(image: &ImageInst, args: &[Type], results: &[Type]) -> bool {
    let of = |role| -> Vec<Type> {
        image
            .roles
            .iter()
            .zip(args)
            .filter(|(each, _)| **each == role)
            .map(|(_, ty)| *ty)
            .collect()
    };
    let sampled = matches!(
        image.kind,
        ImageKind::Sample | ImageKind::Gather(_) | ImageKind::QueryLod
    );
    let position = if sampled { Type::F32 } else { Type::I32 };
    let is_texel = |ty: &Type| is_word(*ty) || *ty == Type::I64;
    let typed = image.roles.iter().zip(args).all(|(role, ty)| match role {
        Role::Image | Role::Sampler | Role::Offset | Role::Sample => *ty == Type::I32,
        Role::Coordinate | Role::Lod => *ty == position,
        Role::Texel => is_texel(ty),
        _ => *ty == Type::F32,
    });
    let texels = of(Role::Texel);
    let shaped = match image.kind {
        ImageKind::Sample | ImageKind::Gather(0..4) | ImageKind::Fetch | ImageKind::Read => {
            results.len() <= 4 && results.iter().all(is_texel) && (!image.residency || results == [Type::I32])
        }
        ImageKind::Gather(_) => false,
        ImageKind::Write => results.is_empty() && (1..=4).contains(&texels.len()),
        ImageKind::Atomic(op) => atomic_fits(op, &texels, results),
        ImageKind::Size => results.len() <= 4 && results.iter().all(|&ty| ty == Type::I32),
        ImageKind::Levels | ImageKind::Samples => results == [Type::I32],
        ImageKind::QueryLod => results == [Type::F32; 2],
    };
    let descriptors =
        of(Role::Image).len() == 2 && (of(Role::Sampler).len() == 2 || !sampled && !image.has(Role::Sampler));
    let subpass = image.dimension != Dimension::Subpass || image.kind == ImageKind::Read;
    image.roles.len() == args.len() && typed && shaped && descriptors && subpass
}
