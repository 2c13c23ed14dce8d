use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::*;

#[test]
fn every_item_is_visited_once() {
    let pool = Pool::new(3);
    let items = Mutex::new(vec![0; 1000]);
    pool.for_each(1000, |worker, index| {
        items.lock()[index] += index + usize::from(worker >= 3)
    });
    assert!(items.into_inner().into_iter().eq(0..1000));
}

#[test]
fn stretches_cover_every_index_once() {
    let pool = Pool::new(3);
    for count in [0, 1, 2, 7, 1000] {
        let seen = Mutex::new(vec![0; count]);
        let visit = |(): &mut (), index: usize| {
            seen.lock()[index] += 1;
            Ok(())
        };
        pool.try_for_each_apart(count, || (), visit).unwrap();
        assert_eq!(seen.into_inner(), vec![1; count]);
    }
}

#[test]
fn a_loop_that_breaks_has_done_a_run_of_indices_from_the_first() {
    let pool = Pool::new(3);
    let seen = Mutex::new(Vec::new());
    let body = |(): &mut (), index| {
        seen.lock().push(index);
        if index < 500 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let done = pool.for_each_while(usize::MAX / 2, drop, body);
    let mut seen = seen.into_inner();
    seen.sort_unstable();
    assert!((501..=503).contains(&done) && seen.into_iter().eq(0..done));
}

#[test]
fn a_loop_ends_with_the_error_of_its_body() {
    let pool = Pool::new(3);
    let body = |(): &mut (), index| match index {
        500 => Err(Error::invalid("item 500")),
        _ => Ok(()),
    };
    let endless = usize::MAX / 8;
    let outcomes = [
        pool.try_for_each(endless, drop, body),
        pool.try_for_each_apart(endless, || (), body),
    ];
    for outcome in outcomes {
        assert!(outcome.unwrap_err().to_string().contains("item 500"));
    }
}

#[test]
fn a_queues_job_rouses_as_many_workers_as_the_loops_before_it_had_helpers() {
    let pool = Pool::new(8);
    let roused_after = |width: usize| {
        let all = std::sync::Barrier::new(width);
        pool.narrowed(width, || pool.for_each(width, |_, _| _ = all.wait()));
        while pool.workers.awake() > 0 {
            std::thread::yield_now();
        }
        let (sender, receiver) = std::sync::mpsc::channel::<()>();
        pool.take_turns(move || ControlFlow::Break(_ = receiver.recv()))
            .unwrap();
        let roused = pool.workers.take_roused();
        drop(sender);
        roused
    };
    // This starts the threads, of which the job itself takes one.
    roused_after(8);
    assert_eq!([6, 3, 1].map(roused_after), [5, 2, 0]);
}

#[test]
fn helpers_wake_each_other_until_every_seat_is_taken() {
    let pool = Pool::new(32);
    let all = std::sync::Barrier::new(23);
    for _ in 0..3 {
        pool.narrowed(23, || pool.for_each(46, |_, _| _ = all.wait()));
    }
    assert!(pool.workers.started() >= 22);
}

#[test]
fn a_serial_loop_starts_no_thread() {
    let pool = Pool::new(3);
    pool.serially(|| pool.for_each(100, |worker, _| assert_eq!(worker, 0)));
    assert_eq!(pool.workers.started(), 0);
}

#[test]
fn jobs_that_follow_each_other_share_one_thread() {
    let pool = Pool::new(1);
    assert!((0..1000).all(|number| pool.install(|| number).unwrap() == number));
    assert_eq!(pool.workers.started(), 1);
}

#[test]
fn a_second_loop_gets_a_helper_from_one_that_has_them_all() {
    let pool = Pool::new(4);
    let seats_seen = AtomicUsize::new(0);
    let has_ended = AtomicBool::new(false);
    let first = |worker: usize, _| {
        seats_seen.fetch_or(1 << worker, Ordering::SeqCst);
        if !has_ended.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(1));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| pool.install(|| pool.for_each(1 << 20, first)));
        while seats_seen.load(Ordering::SeqCst) != 0b1111 {
            std::thread::sleep(Duration::from_millis(1));
        }
        // Neither item ends until the other has begun.
        let both = std::sync::Barrier::new(2);
        pool.install(|| pool.for_each(2, |_, _| _ = both.wait())).unwrap();
        has_ended.store(true, Ordering::SeqCst);
    });
    assert_eq!(pool.workers.started(), 5);
}

#[test]
fn a_helpers_panic_reaches_the_leader() {
    let pool = Pool::new(2);
    let both = std::sync::Barrier::new(2);
    let result = catch_unwind(AssertUnwindSafe(|| {
        pool.for_each(2, |worker, _| {
            both.wait();
            assert_eq!(worker, 0);
        });
    }));
    assert!(result.is_err());
}
