//! The real text that a study gives the model.

use headroom_text::{ChatTemplate, EncodeOptions, Message, Role, Tokenizer};

use crate::Result;

pub(super) const QUESTION: &str =
    "Explain how a rainbow forms, and why its colours always come in the same order.";
const LOG_REQUEST: &str =
    "Tell the story of this harbour log at length, from its first day to its last.";

/// About the most that follows the log, for a forecast of the time.
pub(super) const LIST_TOKENS: u32 = 256;

const PEOPLE: [&str; 8] = ["Mara", "Tomas", "Ines", "Kofi", "Yuki", "Pavel", "Leila", "Owen"];
const DEEDS: [&str; 6] = ["unloaded", "sold", "counted", "repaired", "lost", "ordered"];
const GOODS: [&str; 8] =
    ["lanterns", "nets", "barrels", "maps", "ropes", "sails", "crates", "oars"];
const PLACES: [&str; 6] =
    ["north pier", "market", "lighthouse", "old mill", "customs house", "ferry"];

/// Each word names one inn at most, so an inn's first word gives away its second.
const INN_ADJECTIVES: &str = "\
    Amber Black Brave Bright Copper Crimson Dancing Distant Early Eastern Flying Gentle \
    Golden Grand Green Grey Happy Hidden Honest Iron Jolly Kind Last Little Lone Lucky Merry \
    Mighty Morning Noble Northern Old Pale Proud Quick Quiet Red Rising Royal Running \
    Scarlet Secret Silent Silver Sleeping Southern Steady Stone Summer Swift Tall True \
    Velvet Wandering Western White Wild Winter Wise Young Blue Bold Dark Fair";
const INN_NOUNS: &str = "\
    Anchor Arrow Badger Bear Bell Candle Castle Cloud Comet Crow Crown Dolphin Dove Dragon \
    Eagle Falcon Feather Fox Garden Goose Hammer Hare Harp Hawk Horse Island Jewel King \
    Knight Lamb Lion Maiden Meadow Moon Mountain Oak Otter Owl Pearl Pilgrim Prince Queen \
    Raven River Robin Rose Seal Shadow Shell Spirit Star Storm Sun Swan Sword Thunder Tiger \
    Tower Trumpet Valley Whale Willow Wind Wolf";

/// A prompt with a log of a little over `depth` tokens, and then a list of the inns that are spread
/// evenly through the log. Even a small model foresees a name that it has read before, and can't
/// where the cache has lost that part. A reply alone hardly changes.
pub(super) fn at_depth(
    depth: u32,
    tokenizer: &Tokenizer,
    template: Option<&ChatTemplate>,
) -> Result<Vec<u32>> {
    let mut random = fastrand::Rng::with_seed(1);
    let [adjectives, nouns] = [INN_ADJECTIVES, INN_NOUNS].map(|words| {
        let mut words: Vec<_> = words.split(' ').collect();
        random.shuffle(&mut words);
        words
    });
    let (mut text, mut tokens, mut day, mut inns) = (String::new(), 0, 0, Vec::new());
    while tokens < depth as usize {
        day += 1;
        let count = random.u32(2..100);
        let mut pick = |words: &[&'static str]| words[random.u32(..words.len() as u32) as usize];
        let (person, deed, goods, mut place) =
            (pick(&PEOPLE), pick(&DEEDS), pick(&GOODS), pick(&PLACES));
        if inns.len() <= tokens * nouns.len() / depth as usize {
            inns.push(format!("{} {}", adjectives[inns.len()], nouns[inns.len()]));
            place = &inns[inns.len() - 1];
        }
        let entry = format!("Day {day}: {person} {deed} {count} {goods} at the {place}.\n");
        tokens +=
            tokenizer.encode(&entry, EncodeOptions { add_bos: false, parse_special: false })?.len();
        text += &entry;
    }
    random.shuffle(&mut inns);
    text += &match depth {
        0 => QUESTION.to_owned(),
        _ => format!("The inns in this log are {}. {LOG_REQUEST}", inns.join(", ")),
    };
    Ok(match template {
        Some(template) => template.encode(tokenizer, &[Message::new(Role::User, text)])?,
        None => tokenizer.encode(&text, EncodeOptions { add_bos: true, parse_special: false })?,
    })
}
