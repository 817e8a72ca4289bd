use headroom_core::library::Catalogue;
use headroom_gguf::{Gguf, Strings};

use super::server::Fault;
use super::*;

#[test]
fn the_catalogue_has_194_variants_with_names_that_parse() {
    let catalogue = Catalogue::get();
    let variants = catalogue.models.iter().map(|model| model.variants.len());
    assert_eq!((catalogue.models.len(), variants.sum()), (10, 194));
    let mut names = Vec::new();
    for model in catalogue.all() {
        assert!(model.variants.is_sorted_by_key(|variant| variant.bytes));
        names.extend(model.variants.iter().map(|variant| model.name_of(variant)));
    }
    for name in &names {
        assert_eq!(ModelRef::from(name.as_str()).on_hub().unwrap().to_string(), *name);
    }
    assert!(names.iter().any(|name| name == headroom_core::STARTER_MODEL));
}

#[tokio::test]
async fn an_address_stands_for_its_model_or_says_why_not() {
    for (address, name) in [
        ("https://huggingface.co/o/R-GGUF", "o/R-GGUF"),
        (" https://huggingface.co/o/R/tree/main\r\n", "o/R"),
        ("hf.co/o/R:q4_0", "o/R:Q4_0"),
        ("https://huggingface.co/o/R/blob/main/README.md", "o/R"),
        ("https://huggingface.co/o/R/resolve/main/a%20b/r-Q6_K.gguf?download=true", "o/R:Q6_K"),
        ("https://huggingface.co/o/R?show_file_info=r-UD-IQ1_S.gguf", "o/R:UD-IQ1_S"),
    ] {
        assert_eq!(ModelRef::from(address).on_hub().unwrap().to_string(), name);
    }
    let home = Home::new(&Server::start([("a", vec![])]));
    for (address, expected) in [
        ("https://models.invalid/o/R/r.gguf?signature=secret", "not on huggingface.co"),
        ("https://huggingface.co/datasets/o/R", "not the address of a model"),
        ("https://huggingface.co/o/R/blob/v2/r-Q6_K.gguf", "only the main branch"),
        ("https://huggingface.co/o/R/blob/main/mmproj-F16.gguf", "not a model"),
    ] {
        let message = home.pull(address).await.unwrap_err().to_string();
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
    }
}

#[tokio::test]
async fn every_model_of_a_repository_has_a_name_of_its_own() {
    let [first, second] = shards();
    let server = Server::start([
        ("Q8_0/big-Q8_0-00001-of-00002.gguf", first.clone()),
        ("Q8_0/big-Q8_0-00002-of-00002.gguf", second.clone()),
        ("chat-Q4_0.gguf", gguf(&[], &["c"])),
        ("code-Q4_0.gguf", gguf(&[], &["d", "e"])),
        ("tiny.gguf", gguf(&[], &[])),
        ("mmproj-F16.gguf", vec![0]),
        ("imatrix.gguf", vec![0]),
    ]);
    let home = Home::new(&server);
    let offered = home.library.variants(&"owner/Tiny".parse().unwrap()).await.unwrap();
    let names: Vec<_> =
        offered.iter().map(|variant| &variant.name["owner/Tiny:".len()..]).collect();
    assert_eq!(names, ["BASE", "CHAT-Q4_0", "CODE-Q4_0", "Q8_0"]);
    assert_eq!(offered[3].bytes as usize, first.len() + second.len());

    let address = "https://huggingface.co/owner/Tiny/blob/main/code-Q4_0.gguf";
    let path = home.pull(address).await.unwrap();
    assert_eq!(Gguf::open(&path).unwrap().header().tensors().len(), 2);
    assert_eq!(home.library.locate(&"owner/Tiny:code-Q4_0".into()).unwrap(), path);
    let other = home.refusal("https://huggingface.co/owner/Tiny/blob/main/no-Q8_0.gguf").await;
    assert!(other.contains("no model file \"no-Q8_0.gguf\""), "{other}");

    let remote = home.library.inspect(&"owner/Tiny:Q8_0".into()).await.unwrap();
    let split = Gguf::open(&home.pull("owner/Tiny:Q8_0").await.unwrap()).unwrap();
    assert_eq!((remote.header.tensors(), remote.bytes), (split.header().tensors(), split.size()));
    assert_eq!(split.data(split.header().tensor("b").unwrap()), [b'b'; 32]);
    assert_eq!(home.listed(), ["owner/Tiny:CODE-Q4_0 Model", "owner/Tiny:Q8_0 Model"]);
}

#[tokio::test]
async fn a_remote_header_costs_a_few_ranges_and_names_a_foreign_type() {
    let tokens: Strings = (0..200_000).map(|id| format!("token {id}")).collect();
    let mut file = gguf(&[("tokenizer.ggml.tokens", tokens.into())], &["foreign"]);
    // The entry's name, its rank, its one dimension, and then its type.
    let entry = file.windows(7).position(|bytes| bytes == b"foreign").unwrap() + 7 + 4;
    file[entry..][..12]
        .copy_from_slice(&[&256u64.to_le_bytes()[..], &39u32.to_le_bytes()].concat());
    file.resize(16 << 20, 0);
    for faults in [vec![], vec![Fault::DropAfter(1000), Fault::IgnoreRange]] {
        let server = Server::start([("tiny-MXFP4.gguf", file.clone())]);
        server.state().faults.extend(faults);
        let home = Home::new(&server);
        let found = home.library.inspect(&"owner/Tiny:MXFP4".into()).await.unwrap();
        assert_eq!((found.bytes, found.download_bytes, found.stored), (16 << 20, 16 << 20, false));
        assert_eq!(found.header.foreign()[0].bytes, Some(136));
        assert!(found.header.check_types().unwrap_err().to_string().contains("type MXFP4"));
        assert!(server.downloads().iter().all(|request| request.last.unwrap() < 4 << 20));
        home.assert_empty();
    }
}

#[tokio::test]
async fn a_search_sends_its_words_as_text_and_keeps_only_sound_names() {
    let server = Server::start([("a", vec![])]);
    let hits = Home::new(&server).library.search(" tiny&limit=9 é ").await.unwrap();
    let hits: Vec<_> =
        hits.iter().map(|hit| (&*hit.repo, hit.downloads, hit.licence.as_deref())).collect();
    assert_eq!(hits, [("owner/Tiny", 7, Some("mit"))]);
    assert_eq!(
        server.state().requests[0].path,
        "/api/models?search=tiny%26limit%3D9+%C3%A9&filter=gguf&sort=downloads&limit=50"
    );
}
