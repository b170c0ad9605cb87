//! Every parser against its samples with bytes damaged. Seeded, so that a run repeats.
//! `tools/fuzz` runs the same checks under libFuzzer.

mod checks;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

use self::checks::Parser;

#[derive(Clone, Debug)]
enum Edit {
    Set(u8),
    Cut(usize),
    Insert(Vec<u8>),
    /// Inserts so many bytes from elsewhere in the input.
    Copy(Index, usize),
}

fn edit() -> impl Strategy<Value = Edit> {
    prop_oneof![
        any::<u8>().prop_map(Edit::Set),
        (1..20_usize).prop_map(Edit::Cut),
        r"[ -~\n\x00\x1bé\u{202E}\u{1F600}]|\\u001b|\\n|9{20}"
            .prop_map(|it| Edit::Insert(it.into())),
        (any::<Index>(), 1..60_usize).prop_map(|(from, length)| Edit::Copy(from, length)),
    ]
}

fn damaged(mut bytes: Vec<u8>, edits: Vec<(Index, Edit)>) -> Vec<u8> {
    for (place, edit) in edits {
        let (cut, piece) = match edit {
            Edit::Set(byte) => (1, vec![byte]),
            Edit::Cut(length) => (length, Vec::new()),
            Edit::Insert(piece) => (0, piece),
            Edit::Copy(from, length) => {
                (0, bytes[from.index(bytes.len() + 1)..].iter().copied().take(length).collect())
            }
        };
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..(start + cut).min(bytes.len()), piece);
    }
    bytes
}

fn withstands_damage(parser: &Parser) {
    for sample in parser.samples {
        assert!((parser.check)(sample), "it refuses its sample {}", sample.escape_ascii());
    }
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let cases = (select(parser.samples), vec((any::<Index>(), edit()), 1..4));
    let inputs = cases.prop_map(|(sample, edits)| damaged(sample.to_vec(), edits));
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        (parser.check)(&input);
        Ok(())
    });
    outcome.unwrap();
}

macro_rules! tests {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            withstands_damage(checks::named(stringify!($name)).unwrap());
        })*

        #[test]
        fn no_parser_is_left_out() {
            let names: Vec<_> = checks::all().map(|parser| parser.name).collect();
            assert_eq!(names, [$(stringify!($name)),*]);
        }
    };
}

tests! {
    config cloud_conf ca_bundle variables resolv_conf hosts host_name log
    report pod subject
    dns_reply http_reply certificate
}
