//! The window's plots and table, from a real store.

use super::*;

fn run(day: u32, model: &str, gpu: Option<&str>, decode: f64) -> Run {
    let test = |prompt, generated, depth, tokens_per_second| RunTest {
        prompt,
        generated,
        depth,
        tokens_per_second,
        ..Default::default()
    };
    let mut run = Run::queued(RunRequest { model: model.into(), ..Default::default() });
    run.created_at = format!("2026-01-{day:02}T00:00:00.000Z");
    (run.status, run.valid) = (RunStatus::Done, Some(true));
    (run.device.cpu, run.device.gpu) = (Some("Chip".into()), gpu.map(Into::into));
    run.tests = vec![
        test(0, 128, 2048, decode / 2.0),
        test(512, 0, 0, decode * 9.0),
        test(0, 128, 0, decode),
    ];
    run
}

fn store() -> (tempfile::TempDir, Store) {
    let home = tempfile::tempdir().unwrap();
    let store = Store::new(home.path());
    let mut wrong = Run { valid: Some(false), ..run(6, "o/a:Q8_0", Some("Card"), 999.0) };
    wrong.fail(FailureKind::WrongOutput, "NaN".into());
    let runs = [
        run(1, "o/a:Q8_0", None, 5.0),
        run(2, "o/a:Q8_0", None, 10.0),
        run(3, "o/b-GGUF:Q4_0", None, 20.0),
        run(4, "o/a:Q8_0", Some("Card"), 100.0),
        wrong,
    ];
    runs.iter().for_each(|run| store.save(run).unwrap());
    (home, store)
}

#[test]
fn plots_take_the_newest_sound_run_of_each_model_and_processor() {
    let (_home, store) = store();
    let decode = |comparison, subject: Option<&str>| {
        let chart = store.chart(&Filter::default(), comparison, subject.map(Into::into)).unwrap();
        let mark = |it: &Mark| format!("{} {}", it.label, it.tokens_per_second);
        chart.decode.iter().map(mark).collect::<Vec<_>>()
    };
    assert_eq!(decode(Comparison::Models, None), ["b · Q4_0 20", "a · Q8_0 10"]);
    assert_eq!(decode(Comparison::Depth, Some("Card")), ["a · Q8_0 100", "a · Q8_0 50"]);
    assert_eq!(decode(Comparison::CpuAndGpu, None), ["a · Q8_0 100", "a · Q8_0 10"]);
    assert_eq!(decode(Comparison::Devices, Some("gone")), ["Card 100", "Chip 10"]);
    let measured = Measured { model: "o/a:Q8_0".into(), tokens_per_second: 100.0 };
    assert_eq!(store.measured(Some("Card")).unwrap(), [measured]);
}

#[test]
fn llama_benchs_tests_are_plotted_together_and_a_total_of_sequences_is_no_decode_speed() {
    let home = tempfile::tempdir().unwrap();
    let store = Store::new(home.path());
    let table = "model_filename,test_time,n_prompt,n_gen,n_depth,n_parallel,avg_ns,avg_ts,stddev_ts
        m.gguf,2026-01-01T00:00:00Z,0,10,0,1,1e9,10,0
        m.gguf,2026-01-01T00:00:01Z,500,0,0,1,1e9,500,0
        m.gguf,2026-01-01T00:00:02Z,0,10,0,1,5e8,20,0
        m.gguf,2026-01-01T00:00:03Z,0,10,64,1,2e9,5,0
        m.gguf,2026-01-01T00:00:04Z,0,10,0,8,1e9,80,0";
    store.import(table.as_bytes(), None).unwrap();
    let chart = store.chart(&Filter::default(), Comparison::Depth, None).unwrap();
    let rates = |marks: &[Mark]| marks.iter().map(|it| it.tokens_per_second).collect::<Vec<_>>();
    assert_eq!((rates(&chart.decode), rates(&chart.prefill)), (vec![20.0, 5.0], vec![500.0]));
    let total = RunRow::from(store.list(&Filter::default()).unwrap().remove(0));
    assert_eq!((&*total.run.speeds[0].test, total.decode), ("tg10 x 8", None));
}

#[test]
fn the_table_never_ranks_a_wrong_runs_speed() {
    let (_home, store) = store();
    let page = |descending, failure| {
        let request = PageRequest { column: Column::Decode, descending, failure, page: 7 };
        store.page(&Filter::default(), request).unwrap()
    };
    let speeds = |page: RunPage| -> Vec<_> {
        page.rows.into_iter().map(|row| row.decode.map(|it| it.tokens_per_second as u32)).collect()
    };
    assert_eq!(speeds(page(true, None)), [Some(100), Some(20), Some(10), Some(5), None]);
    assert_eq!(speeds(page(false, None)), [Some(5), Some(10), Some(20), Some(100), None]);
    let failed = page(true, Some(FailureKind::WrongOutput));
    assert_eq!((failed.rows.len(), failed.total), (1, 5));
    assert_eq!(failed.failures, [(FailureKind::WrongOutput, 1)]);
}
