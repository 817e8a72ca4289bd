//! MiniJinja's fuel counts steps, but one step can print, compare or free a list that holds another
//! twice, sixty deep, or a namespace that holds itself. It has no hook for operators, so calls to
//! the budget's checks are written into the compiled template.

use minijinja::Error;
use minijinja::machinery::{self, Instruction, Instructions, Token};

use super::budget::{TICK, WEIGH};
use super::{invalid, python};

/// The compiler works out `[1] * 99999999 == …` by itself, on no budget. It leaves alone a product
/// that has a condition among its factors, so each gets one.
pub(super) fn defer_products(source: &str) -> Result<String, Error> {
    let (mut rewritten, mut copied, mut starts_argument) = (String::new(), 0, false);
    for token in machinery::tokenize(source, false, python::syntax()?) {
        let (token, span) = token?;
        if matches!(token, Token::Mul) && !starts_argument {
            let end = span.end_offset as usize;
            rewritten.extend([&source[copied..end], "(1 if 1)*"]);
            copied = end;
        }
        starts_argument = matches!(token, Token::ParenOpen | Token::Comma);
    }
    Ok(rewritten + &source[copied..])
}

/// A `break` or `continue` jumps without closing the blocks that it leaves, which loses their text
/// or the loop's place.
pub(super) fn check_jumps(program: &Instructions) -> Result<(), Error> {
    use Instruction::*;
    let (mut depths, mut depth) = (vec![0], 0);
    for (_, step) in numbered(program) {
        depth += match step {
            PushWith | BeginCapture(_) | PushAutoEscape => 1,
            PopFrame | EndCapture | PopAutoEscape => -1,
            _ => 0,
        };
        depths.push(depth);
    }
    let depth = |at: u32| depths[at as usize];
    if numbered(program).any(|(at, step)| matches!(step, Jump(to) if depth(*to) != depth(at))) {
        return Err(invalid("break and continue can't leave a block other than if"));
    }
    Ok(())
}

fn numbered<'a, 's>(
    program: &'a Instructions<'s>,
) -> impl Iterator<Item = (u32, &'a Instruction<'s>)> {
    (0..).map_while(|at| Some((at, program.get(at)?)))
}

pub(super) fn insert<'a>(original: &Instructions<'a>) -> Instructions<'a> {
    use Instruction::*;
    let mut guarded = Instructions::new(original.name(), original.source());
    let mut moved_to = Vec::new();
    let mut length = 0;
    for (at, step) in numbered(original) {
        let weigh = || CallFunction(WEIGH, Some(1));
        let steps = match step.clone() {
            step @ (Lookup(_) | Iterate(_)) => vec![CallFunction(TICK, Some(0)), DiscardTop, step],
            // Weighs the namespace, and then the value under it as a list's item.
            step @ SetAttr(_) => {
                vec![weigh(), Swap, BuildList(Some(1)), weigh(), UnpackList(1), Swap, step]
            }
            step @ (BuildList(_) | BuildTuple(_) | BuildMap(_) | Add | Mul | StringConcat
            | Slice | EndCapture | ApplyFilter(..) | CallFunction(..) | CallMethod(..)
            | CallObject(_)) => {
                vec![step, weigh()]
            }
            step => vec![step],
        };
        moved_to.push(length);
        let line = original.get_line(at).unwrap_or(0) as u16;
        steps.into_iter().for_each(|step| length = guarded.add_with_line(step, line) + 1);
    }
    moved_to.push(length);
    for at in 0..length {
        if let Some(
            Jump(target)
            | JumpIfFalse(target)
            | JumpIfFalseOrPop(target)
            | JumpIfTrueOrPop(target)
            | Iterate(target)
            | BuildMacro(_, target, _),
        ) = guarded.get_mut(at)
        {
            *target = moved_to[*target as usize];
        }
    }
    guarded
}
