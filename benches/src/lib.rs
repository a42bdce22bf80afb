//! What the benchmark programs share.

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// One of this process's memory figures, such as `VmRSS`. Linux only.
pub fn status_kb(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux's /proc");
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .expect("a known field");
    line.trim_matches(|c: char| !c.is_ascii_digit())
        .parse()
        .expect("a number")
}

/// The processor time of all this process's threads. `/proc` has it only in steps of 10 ms.
pub fn processor_time() -> std::time::Duration {
    unsafe extern "C" {
        /// C's own, in microseconds wherever POSIX holds.
        safe fn clock() -> std::ffi::c_long;
    }
    std::time::Duration::from_micros(clock() as u64)
}
