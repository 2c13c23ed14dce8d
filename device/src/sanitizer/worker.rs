//! One worker's part of the sanitizer, which hands each event of its shaders to the check that it is for.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use compiler::Shader;
use compiler::ir::probe::{Action, Check, is_passed_on};
use pipeline::context::{Event, Inspector, Origin};
use rustc_hash::FxHashSet;

use super::Sanitizer;
use super::accesses::Accesses;
use super::races::RaceFinder;
use super::report::{Fault, Report};
use super::workgroup::{Finding, Workgroup};

pub(super) struct Worker {
    sanitizer: Arc<Sanitizer>,
    workgroup: Workgroup,
    accesses: Accesses,
    /// The hash of a shader, and a probe of it at which a NaN or an infinity has been judged.
    judged_values: FxHashSet<([u8; 32], u32)>,
}

impl Worker {
    pub fn new(sanitizer: Arc<Sanitizer>) -> Self {
        Self {
            sanitizer,
            workgroup: Workgroup::default(),
            accesses: Accesses::default(),
            judged_values: FxHashSet::default(),
        }
    }

    fn follow_workgroup(&mut self, event: &Event, check: Check, action: Action) {
        let workgroup = &mut self.workgroup;
        workgroup.step(event.shader, [1, 2, 3].map(|word| event.invocation(0, word)));
        for lane in event.lanes() {
            let invocation = event.invocation(lane, 0);
            let finding = match check {
                Check::Shared(bytes) => workgroup.access(invocation, event.probe, action, event.detail(lane, 0), bytes),
                Check::Barrier => workgroup.barrier(invocation, event.probe),
                _ => workgroup.subgroup_barrier(invocation, event.detail(lane, 0)),
            };
            if let Some(finding) = finding {
                self.sanitizer.report_finding(Report::of(event, lane), finding);
            }
        }
    }

    /// For a fault that the shader has found by itself.
    fn report_first_lane(&mut self, event: &Event, check: Check) {
        let Some(lane) = event.lanes().find(|&lane| !event.is_helper(lane)) else {
            return;
        };
        let report = Report::of(event, lane);
        let detail = |index| event.detail(lane, index);
        if check != Check::NonFinite {
            return self
                .sanitizer
                .report(&report, Fault::OutOfBounds, || report.outside(detail));
        }
        let is_new = self.judged_values.insert((*event.shader.hash(), event.probe));
        if is_new && !is_passed_on(event.shader.program(), event.probe) {
            let what = if detail(1) == 1 {
                "writes a NaN"
            } else {
                "writes an infinity"
            };
            self.sanitizer.report(&report, Fault::NonFinite, || what.into());
        }
    }
}

impl Inspector for Worker {
    fn inspect(&mut self, event: &Event) -> u64 {
        let Self {
            sanitizer, accesses, ..
        } = self;
        let probe = event.shader.program().probes[event.probe as usize];
        let action = probe.action;
        match probe.check {
            Check::Address(bytes) => return accesses.refuse_addresses(sanitizer, event, bytes),
            Check::Addressed(bytes) => accesses.addressed(sanitizer, event, action, bytes),
            Check::Bound(bytes) => accesses.bound(sanitizer, event, action, bytes),
            Check::Image { is_query } => accesses.image(sanitizer, event, (!is_query).then_some(action)),
            Check::Shared(_) | Check::Barrier | Check::SubgroupBarrier => {
                self.follow_workgroup(event, probe.check, action);
            }
            Check::Translucent => {
                let flag = &event.origin.was_translucent;
                if !flag.load(Relaxed) && event.lanes().any(|lane| !event.is_helper(lane)) {
                    flag.store(true, Relaxed);
                }
            }
            check => self.report_first_lane(event, check),
        }
        0
    }

    fn end_workgroup(&mut self, origin: &Origin, shader: &Shader) {
        let [x, y, z] = self.workgroup.id();
        if let Some(finding) = self.workgroup.end() {
            self.sanitizer.report_finding(
                Report {
                    origin,
                    shader,
                    probe: 0,
                    invocation: [0, x, y, z],
                },
                finding,
            );
        }
    }

    fn set_dispatch(&mut self, dispatch: Option<Arc<dyn Any + Send + Sync>>) {
        self.accesses.race_finder = dispatch.and_then(|races| races.downcast().ok()).map(RaceFinder::new);
    }
}

impl Sanitizer {
    fn report_finding(&self, report: Report, finding: Finding) {
        match finding {
            Finding::Outside { offset } => self.report(&report, Fault::OutOfBounds, || report.outside_shared(offset)),
            Finding::Uninitialised { offset } => {
                self.report(&report, Fault::Uninitialised, || report.uninitialised(offset));
            }
            Finding::Race {
                offset,
                invocation,
                probe,
            } => {
                self.report(&report, Fault::Race, || report.race(offset, invocation, probe));
            }
            Finding::Divergence { probe, arrived, absent } => {
                let [_, x, y, z] = report.invocation;
                let report = Report {
                    probe,
                    invocation: [absent, x, y, z],
                    ..report
                };
                self.report(&report, Fault::Barrier, || report.divergence(arrived));
            }
        }
    }
}
