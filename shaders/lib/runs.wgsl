// The consecutive rows of one sequence that a recurrent kernel's workgroup has a part in.

struct Run {
    first: u32,
    end: u32,
    sequence: u32,
    // At position 0, what the state holds is another sequence's.
    is_new: bool,
}

fn run_of(y: u32) -> Run {
    #if runs == "One"
    return Run(0u, step.row_count, step.rows[0].sequence, step.rows[0].position == 0u);
    #else
    return Run(y, y + 1u, step.rows[y].sequence, step.rows[y].position == 0u);
    #endif
}
