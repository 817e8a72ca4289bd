//! What a template may spend on one conversation.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};

use super::invalid;

/// The checks' names, which no template can spell.
pub(super) const TICK: &str = "tick the clock";
pub(super) const WEIGH: &str = "weigh a value";

const MAX_DEPTH: usize = 16;
const MAX_REPEATED_BYTES: usize = 256;
const BYTES_PER_ITEM: usize = 16;
const TIME_PER_FUEL: Duration = Duration::from_nanos(500);
/// No step takes longer, so a longer gap means that the process was not running.
const LONGEST_STEP: Duration = Duration::from_millis(50);

pub(crate) struct Budget {
    /// A unit pays for one instruction or 64 bytes made.
    fuel: usize,
    /// The largest that the prompt or one value may be, counting a part as often as it is held.
    pub(super) value_bytes: usize,
    /// When the clock was last read, and the time spent until then.
    clock: Mutex<(Instant, Duration)>,
}

impl Budget {
    pub fn for_conversation(bytes: usize, turns: usize) -> Self {
        // At each turn, Gemma 4's template looks through all the earlier ones.
        let pairs = turns.min(1024).pow(2);
        Self {
            fuel: 1_000_000 + bytes + 2_000 * turns + 16 * pairs,
            value_bytes: (1 << 20) + 2 * bytes + 256 * turns,
            clock: Mutex::new((Instant::now(), Duration::ZERO)),
        }
    }

    pub(super) fn install(self, environment: &mut Environment) {
        environment.set_fuel(Some(self.fuel as u64));
        let budget = Arc::new(self);
        let for_ticks = budget.clone();
        environment.add_function(TICK, move || for_ticks.tick());
        environment.add_function(WEIGH, move |value: Value| budget.weigh(value));
    }

    /// Fuel does not pay for reading a value, so time is counted too.
    fn tick(&self) -> Result<(), Error> {
        let (last, spent) = &mut *self.clock.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        *spent += (now - std::mem::replace(last, now)).min(LONGEST_STEP);
        if *spent > TIME_PER_FUEL * self.fuel as u32 { Err(exhausted()) } else { Ok(()) }
    }

    fn weigh(&self, mut value: Value) -> Result<Value, Error> {
        self.tick()?;
        // A lazy sequence hides how many others it wraps.
        if value.kind() == ValueKind::Iterable {
            let items = value.try_iter()?.checked().take(self.value_bytes / BYTES_PER_ITEM);
            value = items.collect::<Result<Vec<_>, _>>()?.into();
        }
        subtract(&value, 0, &mut self.value_bytes.clone())?;
        Ok(value)
    }
}

/// These filters read their arguments again for each item, all within one step.
pub(super) fn limit_repeated_arguments(environment: &mut Environment) {
    macro_rules! by_name {
        ($($name:ident),*) => { [$((stringify!($name), Value::from_function(filters::$name))),*] };
    }
    for (name, filter) in by_name!(
        groupby, join, map, max, min, reject, rejectattr, select, selectattr, sort, sum, unique
    ) {
        environment.add_filter(name, move |state: &mut State, values: Rest<ValueOrKwargs>| {
            let (values, mut left) = (values.into_values(), MAX_REPEATED_BYTES);
            values.iter().skip(1).try_for_each(|argument| subtract(argument, 0, &mut left))?;
            filter.call(state, &values)
        });
    }
}

fn subtract(value: &Value, depth: usize, left: &mut usize) -> Result<(), Error> {
    let bytes = BYTES_PER_ITEM + value.as_str().map_or(0, str::len);
    *left = left.checked_sub(bytes).ok_or_else(exhausted)?;
    let Some(object) = value.as_object() else { return Ok(()) };
    if depth == MAX_DEPTH {
        return Err(invalid(format!("values nest over {MAX_DEPTH} deep")));
    }
    // These can change after they are weighed. Their types are private.
    if depth > 0 && ["::Namespace", "::Loop"].iter().any(|name| object.type_name().ends_with(name))
    {
        return Err(invalid("a namespace or a loop can't be stored in another value"));
    }
    for (key, item) in object.try_iter_pairs().into_iter().flatten() {
        if value.kind() == ValueKind::Map {
            subtract(&key, depth + 1, left)?;
        }
        subtract(&item, depth + 1, left)?;
    }
    Ok(())
}

pub(super) fn exhausted() -> Error {
    ErrorKind::OutOfFuel.into()
}
