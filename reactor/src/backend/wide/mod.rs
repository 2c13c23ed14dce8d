//! The wide emitter.
pub(super) fn is_available(_evex: bool) -> bool {
    false
}
pub(super) fn compile(_: &crate::opt::Program, _evex: bool) -> Result<super::MachineCode, crate::Error> {
    todo!()
}
