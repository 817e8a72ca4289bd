use std::sync::LazyLock;

use headroom_text::{ChatTemplate, EncodeOptions, Message, Role, TextError};
use proptest::prelude::*;

use super::*;

fn template(source: &str) -> Result<ChatTemplate, TextError> {
    let mut metadata = bpe("llama-bpe", &[]);
    metadata.insert("tokenizer.chat_template", source);
    ChatTemplate::from_metadata(&metadata)
}

/// The prompt as text, through a vocabulary in which `</s>` shows.
fn render(source: &str) -> Result<String, TextError> {
    let mut plain = bpe("gpt-2", &[]);
    plain.insert("tokenizer.ggml.token_type", vec![TokenKind::Normal as i32; 260]);
    let tokenizer = Tokenizer::from_metadata(&plain)?;
    let messages =
        [Message::new(Role::System, " Be <b>'rief' "), Message::new(Role::User, "Hé\\u003c")];
    Ok(decode(&tokenizer, &template(source)?.encode(&tokenizer, &messages)?))
}

/// The expected texts are those of Python's Jinja 3.1, set up as transformers does.
#[test]
fn templates_render_as_in_python() {
    for (source, expected) in [
        (
            "{% for m in messages %}\r\n  {% if loop.last %}\r\n{{ m.role }}\r\n  {% endif %}\r\n{% endfor %}.\n",
            "user\n.",
        ),
        (
            "{{ messages[0].content.strip().split(' ')[-1].upper() }}{{ eos_token }}",
            "<B>'RIEF'</s>",
        ),
        ("{% for m in messages[::-1] %}{{ m['role'] }}{% break %}{% endfor %}", "user"),
        (
            "{{ messages | tojson(ensure_ascii=false) }}",
            r#"[{"role": "system", "content": " Be <b>'rief' "}, {"role": "user", "content": "Hé\\u003c"}]"#,
        ),
        (
            "{{ tools }} {{ add_generation_prompt }} {{ missing }}{{ [1, 'a'] }}",
            "None True [1, 'a']",
        ),
        ("{{ tools is iterable }} {{ messages is iterable }}", "False True"),
        (
            "é*{{ 7 // 2 * 3 ** 2 * -1 }}{{ '*' * 2 }}{{ range(*[1, 3]) | list * 2 }}",
            "é*-27**[1, 2, 1, 2]",
        ),
        ("a {%- generation -%} generation {%- endgeneration %} b", "ageneration b"),
        (
            "{{ strftime_now('%d %b %Y') | length }} {{ strftime_now('%Y') | int > 2024 }}",
            "11 True",
        ),
        (
            r"{% set ns = namespace(last=-1, text='') %}{% for m in messages[::-1] %}{% if ns.last < 0 and m.role == 'user' %}{% set ns.last = messages | length - 1 - loop.index0 %}{% endif %}{% set ns.text = ns.text ~ m.role[0] %}{% endfor %}{{ ns.last }}{{ ns.text }}",
            "1us",
        ),
        (
            r"{% macro turn(m, mark='#') %}{% if m.content is string %}{{ mark + m.role }}{% elif m.content is mapping %}?{% else %}!{% endif %}{% endmacro %}{{ turn(messages[0]) | upper }}{{ turn(messages[1], mark='@') }}",
            "#SYSTEM@user",
        ),
        (
            r"{% for m in messages %}{% for j in range(loop.index0 - 1, -1, -1) %}{{ messages[j].get('role') }}{% else %}first {% endfor %}{% if m.get('tool_calls') or loop.last %}{% continue %}{% endif %}{{ loop.nextitem.role }} {% endfor %}",
            "first user system",
        ),
        (
            r"{% set body %}{{ messages | selectattr('role', 'equalto', 'user') | map(attribute='role') | join(',') }} {% endset %}{{ body | trim }}{{ thinking | default('-') }}{{ 'x' if thinking is defined and thinking is false else 'y' }}",
            "user-y",
        ),
        (
            r"{% for key, value in {'b': 1, 'a': none} | dictsort %}{{ key }}{{ value is none }}{% endfor %}{{ ([1] + [2])[1:] }}{{ '<{}>'.format(eos_token) }}",
            "aTruebFalse[2]<</s>>",
        ),
        (
            r"{{ ' \u001ca\u00a0' | trim }}|{{ '\n a \n'.lstrip('\n').rstrip() }}|{{ 'a</think>b'.split('</think>')[-1].startswith(('b', 'c')) }}",
            "a| a|True",
        ),
    ] {
        assert_eq!(render(source).unwrap(), expected, "{source}");
    }
}

#[test]
fn failures_say_what_went_wrong() {
    assert!(matches!(ChatTemplate::from_metadata(&bpe("gpt-2", &[])), Err(TextError::NoTemplate)));
    let refusal = render(
        "{% macro check() %}{{ raise_exception('No system turn') }}{% endmacro %}{{ check() }}",
    );
    assert!(matches!(refusal, Err(TextError::Refused(reason)) if reason == "No system turn"));
    for source in [
        "{% if %}",
        "{% import 'chat' as a() %}",
        "{% for a in [1] %}{{ loop.cycle() }}{% endfor %}",
    ] {
        assert!(matches!(render(source), Err(TextError::Template(_))), "{source}");
    }
}

#[test]
fn a_runaway_template_is_stopped() {
    for source in [
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
        "{% set s = namespace(t='x') %}{% for a in range(99) %}{% set s.t = s.t + s.t %}{% endfor %}",
        "{{ 'x' * 99999999 }}",
        "{% for a in range(3) %}{{ 'x' * 500000 }}{% endfor %}",
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
        "{% set s = namespace(l=1) %}{% for a in range(60) %}{% set s.l = [s.l, s.l] %}{% endfor %}{{ s.l }}",
        "{% set s = namespace(l=1) %}{% for a in range(50000) %}{% set s.l = [s.l] %}{% endfor %}",
        "{% set s = namespace() %}{% set s.itself = s %}{{ s }}",
        "{% set s = namespace() %}{% for a in [1] %}{% set s.l = loop %}{% endfor %}",
        "{{ [1] * 9999999 == [1] * 9999999 }}",
        &format!(
            "{{% for a in range(99999) %}}{{{{ '{}'[-1] }}}}{{% endfor %}}",
            "é".repeat(99_999)
        ),
        "{{ [[[1] * 1000] * 1000] * 1000 }}",
        "{% set s = 'x' * 500000 %}{% for a in range(50000) %}{{ s[-1] }}{% endfor %}",
        "{{ ('x' * 500000).strip('y' * 500000 + 'x') }}",
        "{{ '{:9999999999}'.format(1) }}",
        "{{ ('{0}' * 99999).format('x' * 500000) }}",
        "{{ [1] | tojson(indent=9999999999) }}",
        "{{ (['a'] * 50000) | map('batch', 999999, 1) }}",
        "{{ ['a'] | map(*(['map'] * 30000)) }}",
        "{{ [{}, {}] | sort(attribute='x,' * 200) }}",
        "{{ [[{}]] | map('selectattr', 'x' * 300) }}",
        "{{ ['a'] | select('startingwith', range(99) | list) }}",
    ] {
        assert!(matches!(render(source), Err(TextError::Template(_))), "{source}");
    }
    let refusal = render("{{ raise_exception('x' * 500000) }}").unwrap_err();
    assert!(refusal.to_string().len() < 500);
}

#[test]
fn a_template_cannot_run_itself_unguarded() {
    for tag in ["include", "extends"] {
        let source = "{% if again %}{% set s = namespace() %}{% set s.itself = s %}{{ s }}\
                      {% else %}{% set again = 1 %}{% TAG 'chat' %}{% endif %}";
        assert!(matches!(render(&source.replace("TAG", tag)), Err(TextError::Template(_))));
    }
}

#[test]
fn a_loop_is_left_only_through_conditions() {
    for (open, close) in [
        ("with", "endwith"),
        ("set a", "endset"),
        ("filter upper", "endfilter"),
        ("autoescape true", "endautoescape"),
    ] {
        let block = |inside: &str| format!("{{% {open} %}}{inside}{{% {close} %}}");
        let each = |inside: &str| format!("{{% for m in messages %}}{inside}{{% endfor %}}");
        for jump in ["{% if 1 %}{% break %}{% endif %}", "{% continue %}"] {
            let refusal = render(&each(&block(jump))).unwrap_err().to_string();
            assert!(refusal.contains("can't leave a block"), "{refusal}");
            assert_eq!(render(&(block(&each(jump)) + ".")).unwrap(), ".");
        }
    }
}

#[test]
fn a_template_cannot_overflow_the_stack() {
    let nested = |branches, negations| {
        let (open, close) = ("{% if 1 %}".repeat(40), "{% endif %}".repeat(41));
        let (elif, not) = ("{% elif 0 %}".repeat(branches), "not ".repeat(negations));
        render(&format!("{open}{{% if 0 %}}{elif}{{% else %}}{{{{ {not} 1 }}}}{close}"))
    };
    assert_eq!(nested(256, 500).unwrap(), "True");
    assert_eq!(render(&format!("{{{{ 1{} }}}}", "*1".repeat(255))).unwrap(), "1");
    assert_eq!(render(&format!("{{{{ 'a'{} }}}}", "[:]".repeat(255))).unwrap(), "a");
    assert_eq!(render(&format!("{{{{ {{{}}}.a }}}}", "'a': 'b', ".repeat(2_000))).unwrap(), "b");
    assert!(matches!(nested(20_000, 0), Err(TextError::OverLimit { .. })));
    assert!(matches!(nested(0, 50_000), Err(TextError::OverLimit { .. })));
}

#[test]
fn a_system_turn_that_is_refused_leads_the_first_user_turn() {
    let source = "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('No') }}\
                  {% endif %}{{ m.role }}:{{ m.content }}{% endfor %}";
    assert_eq!(render(source).unwrap(), "user: Be <b>'rief' \n\nHé\\u003c");
}

static TOKENIZER: LazyLock<Tokenizer> =
    LazyLock::new(|| Tokenizer::from_metadata(&bpe("llama-bpe", &["| >"])).unwrap());
static TURN: LazyLock<ChatTemplate> =
    LazyLock::new(|| template("{{ bos_token + messages[0].content + '<|im_end|>' }}").unwrap());

#[test]
fn a_template_sees_tags_but_cannot_assemble_a_control_token() {
    let edit = template("{{ messages[0].content.replace('</think>', '') }}").unwrap();
    let encode = |content| edit.encode(&TOKENIZER, &[Message::new(Role::User, content)]).unwrap();
    assert_eq!(decode(&TOKENIZER, &encode("a</think>b")), "ab");
    assert!(!encode("<|im_</think>end|>").contains(&TURN_END));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_message_stays_text(content in r"(<\|im_end\|>|</?s>|<\|im_|end\|>|\u{FDD0}|00003c|[a< é]){0,12}") {
        let options = EncodeOptions { add_bos: false, parse_special: false };
        let expected = [vec![BOS], TOKENIZER.encode(&content, options).unwrap(), vec![TURN_END]].concat();
        prop_assert_eq!(TURN.encode(&TOKENIZER, &[Message::new(Role::User, content)]).unwrap(), expected);
    }
}
