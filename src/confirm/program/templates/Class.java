package workload;

public final class {{ class.java }}{% if vm == "openj9" %} extends vmrace.Vm.Stamped{% endif %} {
    /** A redefinition raises it by one. */
    static final int STAMP = 0x7e570001;
{% if vm == "openj9" %}
    public {{ class.java }}() {
        stamp = STAMP;
    }
{% endif %}
{%- for method in class.methods %}
    public static int {{ method.java }}(vmrace.Actor me) throws java.lang.Throwable {
        if (me == null) return STAMP;
        me.enters(STAMP);
{%- if vm == "hotspot" %}
        me.keep(jdk.test.whitebox.WhiteBox.embedded);
{%- endif %}
        java.lang.Object fresh = null{% for n in range(objects) %}, local{{ n }} = null{% endfor %};
        while (true) {
            switch (me.next()) {
                case vmrace.Actor.PERFORM -> me.perform();
                case vmrace.Actor.NEW -> fresh = me.perform();
{%- for n in range(objects) %}
                case {{ n }} -> local{{ n }} = me.perform();
{%- endfor %}
                default -> {
                    me.keep(fresh);
{%- for n in range(objects) %}
                    me.keep(local{{ n }});
{%- endfor %}
                    return STAMP;
                }
            }
        }
    }
{% endfor -%}
}
