//! Laying a parsed script out as a graph, and checking every way through it.
//!
//! Each `repeat` is written out, and a statement gets a node for each stack depth at which a thread
//! can meet it. A position then fixes the depth, so a `return` without a frame is found exactly,
//! and the returns at the end of a script are ordinary nodes.

use super::operands::HandleUse;
use super::script::Node;
use super::{FrameUse, Position, Script, limits};
use crate::runtime::{InputError, Instruction, Location};
use std::collections::BTreeMap;
use std::ops::Range;

pub(super) struct Parsed {
    pub shape: Shape,
    pub place: Location,
}

pub(super) enum Shape {
    Run(Effects),
    Repeat(usize, Vec<Parsed>),
    Forever(Vec<Parsed>),
    Any(Vec<Parsed>),
}

/// What the checks need to know of an operation.
pub(super) struct Effects {
    pub operation: usize,
    pub syntax: &'static str,
    pub frames: FrameUse,
    pub handles: Vec<(HandleUse, usize)>,
}

impl Parsed {
    fn can_do_nothing(&self) -> bool {
        match &self.shape {
            Shape::Run(_) | Shape::Forever(_) => false,
            Shape::Repeat(_, body) => body.iter().all(Self::can_do_nothing),
            Shape::Any(alternatives) => alternatives.iter().any(Self::can_do_nothing),
        }
    }
}

/// An edge whose target is not known yet.
#[derive(Clone, Copy)]
enum Edge {
    Start,
    After(Position),
    Alternative(Position, usize),
}

/// The ways to reach a point of the script with one stack depth.
struct Way {
    edges: Vec<Edge>,
    /// A bit for each handle slot that is bound on all of them.
    held: u64,
}

/// All ways to reach a point of the script, by stack depth.
#[derive(Default)]
pub(super) struct Ways(BTreeMap<usize, Way>);

impl Ways {
    fn one(depth: usize, edge: Edge, held: u64) -> Self {
        let edges = vec![edge];
        Self(BTreeMap::from([(depth, Way { edges, held })]))
    }

    fn merge(&mut self, other: Self) {
        for (depth, way) in other.0 {
            let (edges, held) = (Vec::new(), u64::MAX);
            let merged = self.0.entry(depth).or_insert(Way { edges, held });
            merged.edges.extend(way.edges);
            merged.held &= way.held;
        }
    }

    pub fn leave_frames(&self) -> bool {
        self.0.keys().any(|&depth| depth > 0)
    }
}

pub(super) struct Unroller<'a> {
    nodes: Vec<Node>,
    loops: Vec<Range<usize>>,
    start: Position,
    most_frames: usize,
    handle_names: Vec<String>,
    statements_left: &'a mut usize,
}

impl<'a> Unroller<'a> {
    pub fn new(handle_names: Vec<String>, statements_left: &'a mut usize) -> Self {
        Self {
            nodes: vec![Node::End],
            loops: Vec::new(),
            start: Position::END,
            most_frames: 0,
            handle_names,
            statements_left,
        }
    }

    /// Lays out the script itself, and gives the ways out of it.
    pub fn start(&mut self, script: &[Parsed]) -> Result<Ways, InputError> {
        self.sequence(Ways::one(0, Edge::Start, 0), script)
    }

    /// Adds a `pop` for each frame that is left.
    pub fn unwind(&mut self, mut ways: Ways, pop: &Parsed) -> Result<Ways, InputError> {
        while ways.leave_frames() {
            let deepest = Ways(ways.0.pop_last().into_iter().collect());
            ways.merge(self.statement(deepest, pop)?);
        }
        Ok(ways)
    }

    pub fn finish<Op>(
        mut self,
        ways: Ways,
        operations: Vec<(Op, Location, Instruction)>,
        handles: Range<usize>,
    ) -> Script<Op> {
        for way in ways.0.values() {
            self.connect(&way.edges, Position::END);
        }
        Script {
            operations,
            nodes: self.nodes,
            loops: self.loops,
            start: self.start,
            handles,
            most_frames: self.most_frames,
        }
    }

    fn sequence(&mut self, ways: Ways, body: &[Parsed]) -> Result<Ways, InputError> {
        body.iter().try_fold(ways, |ways, it| self.statement(ways, it))
    }

    fn statement(&mut self, ways: Ways, statement: &Parsed) -> Result<Ways, InputError> {
        let here = |error: InputError| error.at(statement.place.clone());
        if ways.0.is_empty() {
            return Err(here(InputError::new("this never runs").help("it follows a `forever`")));
        }
        self.spend(ways.0.len()).map_err(here)?;
        match &statement.shape {
            Shape::Run(effects) => self.run(ways, effects).map_err(here),
            Shape::Repeat(times, body) => (0..*times).try_fold(ways, |ways, _| {
                // An empty body must use up the allowance too.
                self.spend(usize::from(body.is_empty())).map_err(here)?;
                self.sequence(ways, body)
            }),
            Shape::Any(alternatives) => self.any(ways, alternatives),
            Shape::Forever(body) => {
                for (depth, way) in ways.0 {
                    self.forever(depth, way, body, &statement.place)?;
                }
                Ok(Ways::default())
            }
        }
    }

    fn run(&mut self, ways: Ways, effects: &Effects) -> Result<Ways, InputError> {
        let mut after = Ways::default();
        for (depth, way) in ways.0 {
            let depth = depth_after(depth, effects)?;
            self.most_frames = self.most_frames.max(depth);
            let held = self.held_after(way.held, effects)?;
            let (operation, then) = (effects.operation, Position::END);
            let node = self.add(&way.edges, Node::Run { operation, then });
            after.merge(Ways::one(depth, Edge::After(node), held));
        }
        Ok(after)
    }

    fn any(&mut self, ways: Ways, alternatives: &[Parsed]) -> Result<Ways, InputError> {
        if let [only] = alternatives {
            return self.statement(ways, only);
        }
        let choice = || Node::Choose(vec![Position::END; alternatives.len()]);
        let choices: Vec<_> = (ways.0.iter())
            .map(|(&depth, way)| (depth, self.add(&way.edges, choice()), way.held))
            .collect();
        let mut after = Ways::default();
        for (index, alternative) in alternatives.iter().enumerate() {
            let mut before = Ways::default();
            for &(depth, node, held) in &choices {
                before.merge(Ways::one(depth, Edge::Alternative(node, index), held));
            }
            after.merge(self.statement(before, alternative)?);
        }
        Ok(after)
    }

    fn forever(
        &mut self,
        depth: usize,
        way: Way,
        body: &[Parsed],
        place: &Location,
    ) -> Result<(), InputError> {
        let refuse = |cause: &str| Err(InputError::new(cause).at(place.clone()));
        if body.iter().all(Parsed::can_do_nothing) {
            return refuse("each round of a `forever` must run an operation");
        }
        let (head, held) = (self.next_position(), way.held);
        let rounds = self.sequence(Ways(BTreeMap::from([(depth, way)])), body)?;
        for (&depth_after, round) in &rounds.0 {
            if depth_after != depth {
                return refuse("each round of a `forever` must `return` as often as it calls");
            }
            if held & !round.held != 0 {
                return refuse("a round of this `forever` drops a handle that it began with");
            }
            self.connect(&round.edges, head);
        }
        self.loops.push(head.index()..self.nodes.len());
        Ok(())
    }

    fn held_after(&self, mut held: u64, effects: &Effects) -> Result<u64, InputError> {
        for &(usage, slot) in &effects.handles {
            let bit = 1 << slot;
            match usage {
                HandleUse::Binds => held |= bit,
                _ if held & bit == 0 => {
                    let name = &self.handle_names[slot];
                    let error = InputError::new(format!("the handle `{name}` is not held here"));
                    return Err(error.help("on some way here it was dropped, or never resolved"));
                }
                HandleUse::Drops => held &= !bit,
                HandleUse::Reads => {}
            }
        }
        Ok(held)
    }

    fn spend(&mut self, statements: usize) -> Result<(), InputError> {
        *self.statements_left =
            (self.statements_left.checked_sub(statements)).ok_or_else(|| {
                let limit = limits::STATEMENTS;
                InputError::new(format!("the scripts are past the limit of {limit} statements"))
                    .help("each round of a `repeat` counts; the rounds of a `forever` do not")
            })?;
        Ok(())
    }

    fn next_position(&self) -> Position {
        Position(u32::try_from(self.nodes.len()).expect("the statement limit bounds the nodes"))
    }

    fn add(&mut self, edges: &[Edge], node: Node) -> Position {
        let position = self.next_position();
        self.nodes.push(node);
        self.connect(edges, position);
        position
    }

    fn connect(&mut self, edges: &[Edge], target: Position) {
        for &edge in edges {
            let (from, index) = match edge {
                Edge::Start => {
                    self.start = target;
                    continue;
                }
                Edge::After(from) => (from, 0),
                Edge::Alternative(from, index) => (from, index),
            };
            match &mut self.nodes[from.index()] {
                Node::Run { then, .. } => *then = target,
                Node::Choose(alternatives) => alternatives[index] = target,
                Node::End => unreachable!("no edge leaves the end"),
            }
        }
    }
}

fn depth_after(depth: usize, effects: &Effects) -> Result<usize, InputError> {
    match effects.frames {
        FrameUse::Pops | FrameUse::NeedsOne if depth == 0 => {
            let error = InputError::new(format!("`{}` without a frame", effects.syntax));
            Err(error.help("a `call` must come first, on every way here"))
        }
        FrameUse::Pushes if depth == limits::FRAMES => {
            let limit = limits::FRAMES;
            Err(InputError::new(format!("the stack is past the limit of {limit} frames")))
        }
        FrameUse::Pushes => Ok(depth + 1),
        FrameUse::Pops => Ok(depth - 1),
        FrameUse::None | FrameUse::NeedsOne => Ok(depth),
    }
}
