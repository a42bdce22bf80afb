//! The processor's cycle counter, and whether it can be trusted.

use std::ffi::OsStr;
use std::io::Read;

/// `system` keeps durations off the cycle counter, and `cycles` overrules the kernel.
pub(crate) const SWITCH: &str = "METERTREE_CLOCK";

/// Where Linux names the source of its own time.
const KERNEL_SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";

pub(super) use processor::read;

/// What [`SWITCH`] asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Preference {
    Auto,
    System,
    Cycles,
}

impl Preference {
    pub(crate) fn parse(value: &OsStr) -> Option<Self> {
        let value = value.to_str()?.trim();
        let choices = [
            ("", Self::Auto),
            ("auto", Self::Auto),
            ("system", Self::System),
            ("cycles", Self::Cycles),
        ];
        let is_meant = |(name, _): &(&str, Self)| name.eq_ignore_ascii_case(value);
        choices.into_iter().find(is_meant).map(|choice| choice.1)
    }

    fn allows_cycles(self, kernel_source: Option<&[u8]>) -> bool {
        match self {
            Self::System => false,
            Self::Cycles => true,
            Self::Auto => kernel_source
                .is_none_or(|name| matches!(name.trim_ascii(), b"tsc" | b"arch_sys_counter")),
        }
    }
}

/// The kernel watches the counter across cores and sleep states, which a process cannot do.
pub(super) fn is_trusted() -> bool {
    if !processor::has_steady_counter() {
        return false;
    }
    let preference = std::env::var_os(SWITCH).and_then(|value| Preference::parse(&value));
    // On the stack, since the first timed call may be inside the global allocator.
    let mut name = [0; 64];
    let length = cfg!(target_os = "linux")
        .then(|| {
            std::fs::File::open(KERNEL_SOURCE)
                .ok()?
                .read(&mut name)
                .ok()
        })
        .flatten();
    (preference.unwrap_or(Preference::Auto)).allows_cycles(length.map(|length| &name[..length]))
}

#[cfg(target_arch = "x86_64")]
mod processor {
    pub(super) fn has_steady_counter() -> bool {
        let power = raw_cpuid::CpuId::new().get_advanced_power_mgmt_info();
        power.is_some_and(|power| power.has_invariant_tsc())
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub(in crate::clock) fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos")))]
mod processor {
    pub(super) fn has_steady_counter() -> bool {
        true
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    pub(in crate::clock) fn read() -> u64 {
        let ticks;
        // SAFETY: both systems let programs read this register, and that touches no memory.
        unsafe {
            std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags));
        }
        ticks
    }
}

#[cfg(not(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", any(target_os = "linux", target_os = "macos"))
)))]
mod processor {
    pub(super) fn has_steady_counter() -> bool {
        false
    }

    pub(in crate::clock) fn read() -> u64 {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(switch: &str, kernel_source: Option<&str>) -> bool {
        let preference = Preference::parse(switch.as_ref()).unwrap();
        preference.allows_cycles(kernel_source.map(str::as_bytes))
    }

    #[test]
    fn the_counter_is_used_only_where_the_kernel_uses_it() {
        assert!(allows("", Some("tsc\n")) && allows("auto", Some("arch_sys_counter\n")));
        for other in ["hpet\n", "acpi_pm\n", "kvm-clock\n", "xen\n"] {
            assert!(!allows("", Some(other)), "{other}");
        }
        assert!(
            allows("", None),
            "a kernel that says nothing rejects nothing"
        );
    }

    #[test]
    fn the_switch_overrules_the_kernel() {
        assert!(!allows("System", Some("tsc\n")));
        assert!(allows("cycles", Some("kvm-clock\n")));
        assert_eq!(Preference::parse("off".as_ref()), None);
    }
}
