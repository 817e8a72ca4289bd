use std::path::{Path, PathBuf};

use rustix::process::{Resource, getrlimit};

use super::Machine;
use crate::memory::{system, this_process};
use crate::{Allowance, Bound, Thermal, Vitals};

pub fn machine() -> Machine {
    Machine::portable()
}

pub fn allowances() -> Vec<Allowance> {
    let available = system().map(|system| Allowance::of_system(system.available_memory()));
    // A group's own count of free memory takes cached files as used, though they give way.
    let container =
        this_process(sysinfo::Process::cgroup_limits).flatten().map(|group| Allowance {
            bytes: group.total_memory.saturating_sub(group.rss),
            bound: Bound::Container(group.total_memory),
        });
    let address_space = getrlimit(Resource::As).current.and_then(|limit| {
        let mapped = this_process(sysinfo::Process::virtual_memory)?;
        Some(Allowance { bytes: limit.saturating_sub(mapped), bound: Bound::AddressSpace(limit) })
    });
    let membership = text(Path::new("/proc/self"), "cgroup").unwrap_or_default();
    let groups = crate::cgroup::allowance(Path::new("/sys/fs/cgroup"), &membership);
    [available, container, groups, address_space].into_iter().flatten().collect()
}

pub fn vitals() -> Vitals {
    vitals_in(Path::new("/sys"))
}

fn vitals_in(sys: &Path) -> Vitals {
    let trips = |zone: PathBuf| {
        (0..).map_while(move |index| {
            let number = |name: &str| text(&zone, name)?.parse().ok();
            let kind = text(&zone, &format!("trip_point_{index}_type"))?;
            let trip = number(&format!("trip_point_{index}_temp"));
            Some(number("temp").zip(trip).and_then(|(now, at)| Thermal::of_linux(now, &kind, at)))
        })
    };
    // A mouse's battery has the scope "Device".
    let batteries = entries(sys.join("class/power_supply")).filter(|supply| {
        text(supply, "type").is_some_and(|kind| kind == "Battery")
            && text(supply, "scope").is_none_or(|scope| scope != "Device")
    });
    let states = batteries.filter_map(|battery| text(&battery, "status"));
    Vitals {
        thermal: entries(sys.join("class/thermal")).flat_map(trips).flatten().max(),
        low_power: text(sys, "firmware/acpi/platform_profile").map(|name| name == "low-power"),
        on_battery: states.map(|state| state == "Discharging").max(),
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text(folder: &Path, name: &str) -> Option<String> {
    Some(std::fs::read_to_string(folder.join(name)).ok()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vitals_come_from_sysfs_or_are_unknown() {
        let sys = tempfile::tempdir().unwrap();
        assert_eq!(vitals_in(sys.path()), Vitals::default());
        let files = [
            ("class/thermal/thermal_zone0/temp", "91000"),
            ("class/thermal/thermal_zone0/trip_point_0_type", "active"),
            ("class/thermal/thermal_zone0/trip_point_0_temp", "50000"),
            ("class/thermal/thermal_zone0/trip_point_1_type", "passive"),
            ("class/thermal/thermal_zone0/trip_point_1_temp", "90000"),
            ("class/power_supply/BAT0/type", "Battery"),
            ("class/power_supply/BAT0/status", "Charging"),
            ("class/power_supply/mouse/type", "Battery"),
            ("class/power_supply/mouse/scope", "Device"),
            ("class/power_supply/mouse/status", "Discharging"),
            ("firmware/acpi/platform_profile", "low-power"),
        ];
        for (name, value) in files {
            let path = sys.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{value}\n")).unwrap();
        }
        let Vitals { thermal, low_power, on_battery } = vitals_in(sys.path());
        assert_eq!((thermal, low_power), (Some(Thermal::Serious), Some(true)));
        assert_eq!(on_battery, Some(false));
    }
}
