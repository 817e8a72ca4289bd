// Reads the rows that a branch's first product has left, each as one or more partial sums.

{{ bind.projected }} var<storage> projected: array<vec4f>;

fn projected_quad(row: u32, quad: u32) -> vec4f {
    var sum = vec4f();
    #for part in range(projected.partials)
    sum += projected[(row * {{ projected.partials }}u + {{ part }}u) * {{ projected.stride // 4 }}u + quad];
    #endfor
    return sum;
}

// Not with `min`, which would turn a NaN into a number.
fn sigmoid(x: vec4f) -> vec4f {
    return 1.0 / (1.0 + exp(select(-x, vec4f(80.0), x < vec4f(-80.0))));
}
