//! A cron schedule, read on the wall clock of one zone.

use chrono::{DateTime, Utc};
use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    pattern: croner::Cron,
    zone: TimeZone,
}

impl Cron {
    pub fn parse(expression: &str, zone: Option<&str>) -> Result<Self, String> {
        let pattern = expression.parse().map_err(|why| format!("`{expression}` is not a cron schedule: {why}"))?;
        let zone = zone.map_or(Ok(TimeZone::UTC), |name| {
            TimeZone::get(name).map_err(|_| format!("`{name}` is not a time zone such as Europe/Berlin"))
        })?;
        let cron = Self { pattern, zone };
        cron.next_after(Timestamp::UNIX_EPOCH).ok_or_else(|| format!("the schedule `{expression}` never comes"))?;
        Ok(cron)
    }

    /// A time that the clocks skip comes as much later; one that they repeat comes once.
    pub fn next_after(&self, start: Timestamp) -> Option<Timestamp> {
        // croner is shown the wall clock as if it were UTC, so that one library knows the zones.
        let wall = Offset::UTC.to_timestamp(self.zone.to_datetime(start)).ok()?.as_second();
        let mut occurrences = self.pattern.iter_after(DateTime::<Utc>::from_timestamp(wall, 0)?);
        occurrences.find_map(|next| {
            let wall = Offset::UTC.to_datetime(Timestamp::from_second(next.timestamp()).ok()?);
            self.zone.to_timestamp(wall).ok().filter(|time| *time > start)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(expression: &str, zone: &str, after: &str) -> String {
        Cron::parse(expression, Some(zone)).unwrap().next_after(after.parse().unwrap()).unwrap().to_string()
    }

    #[test]
    fn follows_the_wall_clock_through_daylight_saving() {
        assert_eq!(next("30 2 * * *", "Europe/Berlin", "2027-03-27T12:00:00Z"), "2027-03-28T01:30:00Z");
        assert_eq!(next("30 2 * * *", "Europe/Berlin", "2027-10-30T12:00:00Z"), "2027-10-31T00:30:00Z");
        assert_eq!(next("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10:00Z"), "2027-11-01T01:30:00Z");
        assert_eq!(next("0 9 * * 1", "UTC", "2026-12-25T00:00:00Z"), "2026-12-28T09:00:00Z");
    }

    #[test]
    fn refuses_what_never_comes() {
        assert!(Cron::parse("0 0 31 2 *", None).unwrap_err().contains("never comes"));
        assert!(Cron::parse("daily", None).unwrap_err().contains("not a cron schedule"));
    }
}
