package vmrace;

/** Calls the workload's methods directly, since reflection would go through method handles. */
final class Workload {
    static int call(String method, Actor me) throws Throwable {
        switch (method) {
{%- for class in classes %}{% for method in class.methods %}
            case "workload.{{ class.java }}.{{ method.java }}": return workload.{{ class.java }}.{{ method.java }}(me);
{%- endfor %}{% endfor %}
            default: throw new IllegalArgumentException(method);
        }
    }
}
