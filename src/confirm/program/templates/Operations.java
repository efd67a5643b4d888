package vmrace;

/** How each operation of a script is performed. */
final class Operations {
    static void perform(Actor me, String syntax, String[] words) throws Throwable {
        switch (syntax) {
{%- for syntax, statements in forms %}
            case {{ syntax }} -> { {{ statements }} }
{%- endfor %}
            default -> throw new IllegalArgumentException(syntax);
        }
    }
}
