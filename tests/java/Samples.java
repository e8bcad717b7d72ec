import java.io.*;
import java.math.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.MessageDigest;
import java.text.*;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.*;
import java.util.regex.*;
import java.util.stream.*;

/** Run by Java and, once imported, by a job: both must print the same. */
public class Samples {
    static int counter;
    static final Map<String, Integer> SIZES = new TreeMap<>();
    static final BigDecimal RATE = new BigDecimal("1.25");
    static final byte[] TABLE = new byte[4];
    static {
        SIZES.put("m", 2);
        SIZES.put("l", 3);
        TABLE[1] = (byte) 0xF1;
    }

    enum Size {
        SMALL("s"), LARGE("l");
        private final String code;
        Size(String code) { this.code = code; }
        String code() { return code; }
    }

    static class Hash {
        int state = 7;
        void add(String text) {
            for (char it : text.toCharArray()) state = 31 * state + it;
        }
    }

    private String label = "none";
    private int uses;

    Samples(String label) { this(label, 1); }
    Samples(String label, int uses) {
        if (label == null) return;
        this.label = label;
        this.uses = uses;
    }
    int use() { return ++uses + next(); }
    public String toString() { return label + ":" + use(); }

    static void say(Object value) { System.out.println(value); }
    static int next() { return counter++; }
    static String kind(int value) { return "int"; }
    static String kind(long value) { return "long"; }
    static String kind(String value) { return "text"; }
    static int sum(int first, int... more) {
        for (int it : more) first += it;
        return first;
    }

    static void assignments() {
        int a = 7, b = -7, list;
        a /= 2; b /= 2; b %= 2; a += 1.9; a <<= 2;
        list = a = a - 1;
        long big = Integer.MAX_VALUE; big++;
        double half = a; half /= 2;
        char letter = 'a'; letter += 2; letter++;
        byte small = 127; small++;
        String text = null; text += a; text += 1 + 2; text += letter; text += half;
        boolean lambda = true; lambda &= a > 99; lambda |= b < 0;
        int[] cells = new int[3];
        int at = 0;
        cells[at++] = at; cells[at++] = at * 10; cells[2] += --at;
        say(a + " " + b + " " + list + " " + big + " " + small + text + lambda);
        say(Arrays.toString(cells) + next() + next() + counter + kind(a) + kind(big) + kind(text));
        say(sum(1) + sum(1, 2, 3) + " " + RATE.add(RATE));
        String maybe = "x";
        for (int i = 0; i < 2; i++) { say("was " + maybe); maybe = null; }
        if (maybe == null && a > 99) maybe = "y";
        say("is " + maybe);
    }

    static void loops() {
        StringBuilder seen = new StringBuilder();
        for (int i = 10; i >= 8; i--) seen.append(i).append(',');
        for (int i = 0, j = 9; i < j; i += 2, j--) {
            if (i == 2) continue;
            seen.append(i * j);
        }
        int limit = 5;
        for (int i = 0; i < limit; i++) { limit--; seen.append(i); }
        List<Integer> growing = new ArrayList<>(Arrays.asList(1, 2));
        for (int i = 0; i < growing.size(); i++) if (growing.get(i) < 3) growing.add(i + 2);
        int n = 0;
        do { if (++n % 2 == 0) continue; seen.append("d" + n); } while (n < 4);
        outer:
        for (int i = 0; i < 4; i++) {
            int j = 0;
            while (true) {
                for (char c : "ab".toCharArray()) {
                    if (i == 1) continue outer;
                    if (i == 3) break outer;
                    seen.append(c);
                }
                if (++j > 1) break;
            }
            seen.append(i);
        }
        found: { if (n > 1) break found; seen.append("never"); }
        for (double it : new int[] {1, 2}) seen.append(it);
        say(seen + " " + growing);
    }

    static void switches() {
        String path = "";
        for (int i = 0; i < 7; i++) {
            switch (i * 1) {
                case 0: path += "a";
                case 1: case 2: path += "b"; break;
                default: path += "z";
                case 4: { if (i == 4) break; path += "c"; break; }
                case 5: continue;
            }
            path += ";";
        }
        switch (path.substring(0, 1)) { case "a" -> path += "!"; default -> path += "?"; }
        switch (path.charAt(0)) { case 97: path += "97"; }
        say(path);
    }

    static String attempt(String digits) {
        try {
            if (digits.isEmpty()) throw new IllegalStateException("empty");
            return "" + 10 / Integer.parseInt(digits.substring(1));
        } catch (NumberFormatException | ArithmeticException e) {
            return "bad";
        } catch (RuntimeException e) {
            return e.getMessage();
        } finally {
            say("tried " + digits);
        }
    }

    static void collections() {
        List<String> names = new ArrayList<>();
        names.add("b"); names.add(0, "c"); names.add(null); names.set(2, "a"); names.add("b");
        names.remove("b"); Collections.sort(names);
        say(names + " " + names.indexOf("z") + names.contains("a") + String.join("-", names));
        for (Iterator<String> each = names.iterator(); each.hasNext(); )
            if (!each.next().equals("b")) each.remove();
        Map<String, List<Double>> groups = new LinkedHashMap<>();
        groups.putIfAbsent("k", new ArrayList<Double>());
        groups.get("k").add(1e7);
        say(names + " " + groups + groups.get("none") + SIZES + SIZES.put("m", 5));
        for (Map.Entry<String, Integer> it : SIZES.entrySet()) say(it.getKey() + it.getValue());
        Set<String> set = new TreeSet<>(Arrays.asList("q", "p"));
        say(set.add("p") + " " + set.add("a") + set + set.size());
        int[][] grid = new int[2][2];
        grid[0][1] = 5;
        String days[] = {"mon", null};
        say(grid[1][1] + days[1] + Arrays.toString(Arrays.copyOf(grid[0], 3)) + TABLE[1]);
        say(Stream.of(" a,bb ,,a".split(",")).map(String::trim).filter(s -> !s.isEmpty())
            .distinct().map(s -> s.length() * 2).collect(Collectors.toList()));
        StringTokenizer words = new StringTokenizer("a;;b c", "; ");
        while (words.hasMoreTokens()) say(words.nextToken());
        StringBuffer text = new StringBuffer("abc").insert(1, 2.0).reverse();
        text.deleteCharAt(0).setLength(3);
        say(text.toString() + text.length());
    }

    static void dates() throws Exception {
        SimpleDateFormat stamp = new SimpleDateFormat("yyyy-MM-dd HH:mm:ss.SSS");
        Calendar day = Calendar.getInstance();
        day.setTime(stamp.parse("2024-01-31 13:05:09.007"));
        for (int field = 1; field <= 14; field++) {
            Calendar copy = (Calendar) day.clone();
            copy.add(field, 13);
            say(day.get(field) + " " + stamp.format(copy.getTime()));
        }
        day.set(Calendar.MONTH, Calendar.FEBRUARY);
        day.set(Calendar.DAY_OF_MONTH, 10);
        day.set(Calendar.DAY_OF_WEEK, Calendar.MONDAY - 0 * day.get(Calendar.YEAR));
        say(stamp.format(day.getTime()) + day.getActualMaximum(Calendar.DATE));
        say(stamp.format(new GregorianCalendar(2023, 12, 0).getTime()));
        stamp.setTimeZone(TimeZone.getTimeZone("Asia/Tokyo"));
        say(stamp.format(new Date(0L)) + stamp.parse("1970-01-02 00:00:00.000").getTime());
        LocalDate first = LocalDate.parse("31/01/2024", DateTimeFormatter.ofPattern("dd/MM/uuuu"));
        LocalDateTime noon = first.plusMonths(1).minusDays(1).atStartOfDay().plusHours(12);
        say(first + " " + noon + noon.plusSeconds(1) + ChronoUnit.DAYS.between(first, noon.toLocalDate()));
        say(noon.format(DateTimeFormatter.ofPattern("d MMM yy hh:mm a")));
    }

    static void texts() throws Exception {
        Matcher found = Pattern.compile("(\\d+)?(x)", Pattern.CASE_INSENSITIVE).matcher("12X x");
        while (found.find()) say(found.group(1) + found.group() + found.start());
        found = Pattern.compile("a*").matcher("baab");
        while (found.find()) say(found.start() + "-" + found.end());
        say(found.replaceAll("<$0>") + found.matches());
        for (String pattern : new String[] {"#.##", "#,##0.00", "000", "#.00", ".##", "$#,###", "0.0%"})
            for (double it : new double[] {0, 0.125, 0.135, -0.001, 2.5, 1234567.891, 1e15})
                System.out.print(new DecimalFormat(pattern).format(it) + " ");
        DecimalFormat up = new DecimalFormat("0.0");
        up.setRoundingMode(RoundingMode.HALF_UP);
        say(up.format(RATE) + up.format(3));
        byte[] digest = MessageDigest.getInstance("SHA-256").digest("é".getBytes("UTF-8"));
        for (byte it : digest) System.out.printf("%02x", it);
        say(Integer.toHexString(digest[2] & 0xff) + new BigInteger(1, digest).toString(16));
        say(Normalizer.normalize("é", Normalizer.Form.NFD).length() + Character.digit('f', 16));
        say(new BigDecimal(0.1, MathContext.DECIMAL32));
        String coded = Base64.getEncoder().encodeToString("a?>é".getBytes(StandardCharsets.UTF_8));
        say(coded + new String(Base64.getDecoder().decode(coded), "UTF-8").length());
        say(URLEncoder.encode("a b*~é/", "UTF-8") + URLDecoder.decode("a+%2B", "UTF-8"));
    }

    static void files() throws IOException {
        File folder = new File("made//here/");
        say(folder + " " + folder.mkdirs() + folder.mkdirs() + folder.getName() + folder.getParent());
        File file = new File(folder, "a.txt");
        try (BufferedWriter writer = new BufferedWriter(new FileWriter(file))) {
            writer.write("one\r\n\ntwo");
            writer.newLine();
        }
        PrintWriter more = new PrintWriter(new FileWriter(file, true));
        more.print(3.0); more.close();
        BufferedReader reader = new BufferedReader(new FileReader(file));
        String line;
        while ((line = reader.readLine()) != null) say("[" + line + "]");
        reader.close();
        Files.write(Paths.get("a.properties"), "# c\\\nk = a\\\n  b\\u00e9\r\n x:\\\\\ny".getBytes());
        Properties settings = new Properties();
        settings.load(new FileInputStream("a.properties"));
        say(settings.size() + settings.getProperty("k") + settings.getProperty("x", "?"));
        Path copy = Paths.get("made", "b.txt");
        Files.copy(file.toPath(), copy);
        try { Files.move(file.toPath(), copy); } catch (IOException e) { say("exists"); }
        say(Files.readAllLines(copy) + " " + file.length() + folder.listFiles()[0]);
        say(folder.delete() + " " + file.delete() + folder.delete() + Files.deleteIfExists(copy));
        try { new FileReader(file); } catch (FileNotFoundException e) { say("gone"); }
    }

    public static void all() throws Exception {
        assignments(); loops(); switches(); collections(); dates(); texts(); files();
        for (String it : new String[] {"+5", "+0", "+x", ""}) say(attempt(it));
        Samples one = new Samples("one"), other = new Samples(null, 5);
        one.uses += 2;
        Hash hash = new Hash();
        hash.add("a long enough text");
        Size size = Size.valueOf("LARGE");
        switch (size) { case SMALL: say("small"); break; case LARGE: say(size.code()); }
        say(hash.state + " " + size + size.ordinal() + (size == Samples.Size.LARGE));
        say(one + " " + other + one.use() + other.label);
    }

    public static void main(String[] arguments) throws Exception { all(); }
}
