//! Tells from their names which columns of a table, or fields of a JSON object, hold a claim.

use super::claims::{
    Claimed, claims_nothing, moves, outcome, positions, says_unknown, stated_outcome,
};
use crate::error::{Error, Result};
use crate::position::{Outcome, Position, parse_numbers};

// Names are compared in lower case, and without what is no letter.
const OUTCOME_NAMES: [&str; 4] = ["outcome", "result", "claim", "pn"];
const MOVE_NOUNS: [&str; 6] = ["move", "reply", "replie", "response", "answer", "refutation"];
const WINNING_WORDS: [&str; 5] = ["winning", "best", "good", "correct", "optimal"];
const OTHER_WINNING_NAMES: [&str; 3] = ["winners", "wonby", "winsby"];

/// A name with one of these is about moves, but does not list the winning ones.
const NOT_WINNERS: [&str; 9] =
    ["#", "cited", "numberof", "count", "total", "losing", "legal", "complete", "verified"];

/// What the name of a column says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum ColumnRole {
    /// A column such as `outcome`, which must hold P, N or nothing.
    Outcome,
    /// A column such as `published outcome`, which counts only in rows where it says P or N.
    FurtherOutcome,
    /// A column such as `best move`, which lists moves that are said to win.
    WinningMoves,
    /// A column such as `reply`, which is taken to list winning moves unless a `WinningMoves` column does.
    Moves,
    /// A column that may or may not list winning moves, such as `first move`, or `winner`, which may be the
    /// number of a player.
    PerhapsMoves,
    OneOf,
    /// A column that lists the positions on which the rest of the row is conditional.
    Assumptions,
    Other,
}

impl ColumnRole {
    fn of(plain_name: &str) -> Self {
        let has_any = |words: &[&str]| words.iter().any(|word| plain_name.contains(word));
        let singular = plain_name.strip_suffix('s').unwrap_or(plain_name);
        match plain_name {
            "oneof" => ColumnRole::OneOf,
            "if" | "conditionalon" => ColumnRole::Assumptions,
            name if name.starts_with("assum") => ColumnRole::Assumptions,
            "winner" => ColumnRole::PerhapsMoves,
            name if OUTCOME_NAMES.contains(&name) => ColumnRole::Outcome,
            name if OTHER_WINNING_NAMES.contains(&name) => ColumnRole::WinningMoves,
            _ if has_any(&["outcome", "result"]) => ColumnRole::FurtherOutcome,
            _ if MOVE_NOUNS.contains(&singular) => ColumnRole::Moves,
            _ if !has_any(&MOVE_NOUNS) || has_any(&NOT_WINNERS) => ColumnRole::Other,
            _ if has_any(&WINNING_WORDS) => ColumnRole::WinningMoves,
            _ => ColumnRole::PerhapsMoves,
        }
    }
}

struct Column {
    /// The name as the header has it, for messages.
    name: String,
    /// The name in lower case, with only its letters and `#`. A spreadsheet may have one move a cell, under
    /// `move 1` and `move 2` or under no name, and those columns then have the same plain name.
    plain_name: String,
    role: ColumnRole,
}

pub(super) struct Columns(Vec<Column>);

/// The text of one cell of a row, with the column that it stands in.
#[derive(Clone, Copy)]
struct Field<'a> {
    column: &'a Column,
    text: &'a str,
}

impl Columns {
    pub fn among(names: &[&str]) -> Self {
        let mut columns: Vec<Column> = vec![];
        for name in names {
            let plain_name =
                name.to_lowercase().replace(|c: char| !c.is_alphabetic() && c != '#', "");
            let continued = columns.last().filter(|last| {
                name.is_empty() && matches!(last.role, ColumnRole::WinningMoves | ColumnRole::Moves)
            });
            let plain_name = continued.map_or(plain_name, |last| last.plain_name.clone());
            let name = continued.map_or(*name, |last| &last.name).into();
            columns.push(Column { name, role: ColumnRole::of(&plain_name), plain_name });
        }
        Columns(columns)
    }

    /// Whether no column is plainly part of a claim.
    pub fn are_none(&self) -> bool {
        let is_plain = |role| {
            !matches!(
                role,
                ColumnRole::Other | ColumnRole::PerhapsMoves | ColumnRole::FurtherOutcome
            )
        };
        !self.0.iter().any(|column| is_plain(column.role))
    }

    /// Reads a row's claim. `cells` has the row's text for each column, but none for those that give its
    /// position.
    pub fn claim(&self, cells: &[&str], position: Option<&Position>) -> Result<Claimed> {
        let fields = self.0.iter().zip(cells).map(|(column, text)| Field { column, text });
        let mut fields = Vec::from_iter(fields);
        if position
            .is_some_and(|position| position_after_opening(&fields).as_ref() == Some(position))
        {
            fields.retain(|it| !["opening", "reply"].contains(&&it.column.plain_name[..]));
        }
        let may_mark =
            |column: &Column| column.role != ColumnRole::Other || column.plain_name == "status";
        let is_marked_unknown =
            fields.iter().any(|it| may_mark(it.column) && says_unknown(it.text));
        let outcome = take_outcome(&mut fields)?;
        let mut claim = Claimed { outcome, is_marked_unknown, ..Claimed::default() };
        for field in fields.extract_if(.., |it| it.column.role == ColumnRole::OneOf) {
            claim.one_of.extend(moves(field.text)?);
        }
        for field in fields.extract_if(.., |it| it.column.role == ColumnRole::Assumptions) {
            claim.assumes.extend(positions(field.text)?);
        }
        take_moves(&mut fields, &mut claim)?;
        fields.retain(|it| !it.text.is_empty() && !it.column.name.is_empty());
        claim.unchecked_columns.extend(fields.iter().map(|it| it.column.name.clone()));
        claim.consistent()
    }
}

/// The position that the columns `opening` and `reply` make. Such a reply is no claim of a winning move.
fn position_after_opening(fields: &[Field<'_>]) -> Option<Position> {
    let numbers = |name| {
        let field = fields.iter().find(|it| it.column.plain_name == name)?;
        parse_numbers(field.text).ok()
    };
    Position::new(&[numbers("opening")?, numbers("reply")?].concat()).ok()
}

/// Removes the fields that are about the outcome, and returns the outcome on which they agree.
fn take_outcome(fields: &mut Vec<Field<'_>>) -> Result<Option<Outcome>> {
    let named = |name| fields.iter().find(|it| it.column.plain_name == name);
    let main = OUTCOME_NAMES.into_iter().find_map(named);
    main.map(|field| stated_outcome(field.text)).transpose()?;
    let is_outcome = |it: &mut Field<'_>| {
        matches!(it.column.role, ColumnRole::Outcome | ColumnRole::FurtherOutcome)
            && (claims_nothing(it.text) || outcome(it.text).is_some())
    };
    let taken = Vec::from_iter(fields.extract_if(.., is_outcome));
    let has_own_column =
        taken.iter().any(|it| it.column.role == ColumnRole::Outcome || outcome(it.text).is_some());
    if !has_own_column && fields.iter().any(|it| outcome(it.text).is_some()) {
        return Err(Error::Input("a cell says P or N, but no column is named `outcome`".into()));
    }
    let mut stated = taken.iter().filter_map(|it| Some((&it.column.name, outcome(it.text)?)));
    let Some((first_name, first)) = stated.next() else { return Ok(None) };
    match stated.find(|&(_, other)| other != first) {
        None => Ok(Some(first)),
        Some((name, other)) => Err(Error::Input(format!(
            "the column `{first_name}` says {first:?} and the column `{name}` says {other:?}, so it is \
             unclear which is meant"
        ))),
    }
}

/// Adds the winning moves to the claim, and takes their fields out.
fn take_moves(fields: &mut Vec<Field<'_>>, claim: &mut Claimed) -> Result<()> {
    let first_with = |role| fields.iter().map(|it| it.column).find(|column| column.role == role);
    let numbers = |field: &Field<'_>| moves(field.text).unwrap_or_default();
    let Some(main) = first_with(ColumnRole::WinningMoves).or(first_with(ColumnRole::Moves)) else {
        let is_doubtful = |it: &&Field<'_>| it.column.role == ColumnRole::PerhapsMoves;
        return match fields.iter().filter(is_doubtful).find(|it| !numbers(it).is_empty()) {
            None => Ok(()),
            Some(Field { column, .. }) => Err(Error::Input(format!(
                "it is unclear whether the column `{}` has winning moves; name it `winning move` if \
                 it does, and otherwise something like `player` or `note`",
                column.name
            ))),
        };
    };
    let is_claimed = |it: &mut Field<'_>| {
        it.column.role == ColumnRole::WinningMoves || it.column.plain_name == main.plain_name
    };
    fields.extract_if(.., is_claimed).try_for_each(|field| claim.add_moves(field.text))?;
    let is_rival =
        |it: &mut Field<'_>| it.column.role == ColumnRole::Moves && moves(it.text).is_ok();
    let mut rivals = fields.extract_if(.., is_rival);
    match rivals.find(|rival| !numbers(rival).iter().all(|n| claim.moves.contains(n))) {
        None => Ok(()),
        Some(Field { column, .. }) => Err(Error::Input(format!(
            "the columns `{}` and `{}` name different moves, so it is unclear which are said to win; \
             give the other column a name such as `note`",
            main.name, column.name
        ))),
    }
}
