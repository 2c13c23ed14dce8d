//! The host's half of `SWIFTLET_CHECK`: it judges what the probes of running shaders tell, and reports each fault once.
//!
//! Shaders find indices and offsets that are out of bounds by themselves. Device addresses are looked up in
//! `addresses`, and `workgroup` follows shared memory and barriers.

mod addresses;
mod instances;
mod report;
mod workgroup;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use compiler::Shader;
use compiler::ir::probe::Check;
use parking_lot::Mutex;
use pipeline::context::{Event, Inspector, Origin};
use rustc_hash::FxHashSet;

use self::addresses::Addresses;
use self::report::{Fault, Report};
use self::workgroup::{Finding, Workgroup};

/// The sanitizer of one device.
pub(crate) struct Sanitizer {
    pub addresses: Addresses,
    /// The hash of a shader, the word of an instruction in it, and a fault that has been reported there.
    reported: Mutex<FxHashSet<([u8; 32], u32, Fault)>>,
    /// The addresses in instances that have been reported.
    reported_instances: Mutex<FxHashSet<u64>>,
    stop: Arc<AtomicU32>,
}

impl Sanitizer {
    pub fn new(stop: Arc<AtomicU32>) -> Arc<Self> {
        Arc::new(Self {
            addresses: Addresses::default(),
            reported: Mutex::default(),
            reported_instances: Mutex::default(),
            stop,
        })
    }

    /// The part that one worker's shaders tell.
    pub fn inspector(self: &Arc<Self>) -> Box<dyn Inspector> {
        Box::new(Worker {
            sanitizer: self.clone(),
            workgroup: Workgroup::default(),
        })
    }

    fn report(&self, report: &Report, fault: Fault, what: impl FnOnce() -> String) {
        // A shader that is being stopped leaves its loops at arbitrary places.
        let is_stopping = self.stop.load(Ordering::Relaxed) != 0;
        if !is_stopping
            && self
                .reported
                .lock()
                .insert((*report.shader.hash(), report.probe().word, fault))
        {
            log::error!("{}", report.text(fault, &what()));
        }
    }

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

    /// Gives a bit for each lane whose address is in no buffer.
    fn check_addresses(&self, event: &Event, bytes: u32) -> u64 {
        let mut known = 0..0;
        let mut refused = 0;
        for lane in event.lanes() {
            let address = u64::from(event.detail(lane, 1)) << 32 | u64::from(event.detail(lane, 0));
            let wanted = address..address.saturating_add(bytes.into());
            if known.start <= wanted.start && wanted.end <= known.end {
                continue;
            }
            if let Some(buffer) = self.addresses.containing(&wanted) {
                known = buffer;
                continue;
            }
            refused |= 1 << lane;
            if !event.is_helper(lane) {
                let report = Report::of(event, lane);
                self.report(&report, Fault::OutOfBounds, || {
                    report.stray(&wanted, self.addresses.before(address))
                });
            }
        }
        refused
    }
}

struct Worker {
    sanitizer: Arc<Sanitizer>,
    workgroup: Workgroup,
}

impl Inspector for Worker {
    fn inspect(&mut self, event: &Event) -> u64 {
        let Self { sanitizer, workgroup } = self;
        let probe = event.shader.program().probes[event.probe as usize];
        match probe.check {
            Check::Address(bytes) => return sanitizer.check_addresses(event, bytes),
            Check::Shared(_) | Check::Barrier | Check::SubgroupBarrier => {
                workgroup.step(event.shader, [1, 2, 3].map(|word| event.invocation(0, word)));
                for lane in event.lanes() {
                    let invocation = event.invocation(lane, 0);
                    let finding = match probe.check {
                        Check::Shared(bytes) => {
                            workgroup.access(invocation, event.probe, probe.action, event.detail(lane, 0), bytes)
                        }
                        Check::Barrier => workgroup.barrier(invocation, event.probe),
                        _ => workgroup.subgroup_barrier(invocation, event.detail(lane, 0)),
                    };
                    if let Some(finding) = finding {
                        sanitizer.report_finding(Report::of(event, lane), finding);
                    }
                }
            }
            _ => {
                if let Some(lane) = event.lanes().find(|&lane| !event.is_helper(lane)) {
                    let report = Report::of(event, lane);
                    sanitizer.report(&report, Fault::OutOfBounds, || {
                        report.outside(|at| event.detail(lane, at))
                    });
                }
            }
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
}
