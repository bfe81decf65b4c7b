"""The words for dates in the main languages, folded."""

from openclaw_memory.language.languages import word_set


def _numbered(first: int, lines: str) -> dict[str, int]:
    rows = enumerate(lines.strip().splitlines(), first)
    return {word: number for number, row in rows for word in row.split()}


MONTHS = _numbered(1, """
    january jan enero janeiro janvier gennaio januar januari январь января январе 一月
    february feb febrero fevereiro fevrier febbraio februar februari февраль февраля феврале 二月
    march mar marzo marco mars marz maart март марта марте 三月
    april apr abril avril aprile апрель апреля апреле 四月
    may mayo maio mai maggio mei maj май мая мае 五月
    june jun junio junho juin giugno juni июнь июня июне 六月
    july jul julio julho juillet luglio juli июль июля июле 七月
    august aug agosto aout augustus augusti август августа августе 八月
    september sep sept septiembre setembro septembre settembre сентябрь сентября сентябре 九月
    october oct octubre outubro octobre ottobre oktober октябрь октября октябре 十月
    november nov noviembre novembro novembre ноябрь ноября ноябре 十一月
    december dec diciembre dezembro decembre dicembre dezember декабрь декабря декабре 十二月
""")  # fmt: skip
MONTHS_THAT_ARE_WORDS = word_set("""
    jan mar march marco mars april may mayo mai mei maj jun june julio august augustus sep sept dec
    марта
""")
BEFORE_A_MONTH = "in|of|during|last|this|since|early|late|mid|en|em|de|im|nel|a|в"

WEEKDAYS = _numbered(0, """
    monday lunes segunda-feira lundi lunedi montag maandag понедельник 周一 星期一 月曜
    tuesday martes terca-feira mardi martedi dienstag dinsdag вторник 周二 星期二 火曜
    wednesday miercoles quarta-feira mercredi mercoledi mittwoch woensdag среду 周三 星期三 水曜
    thursday jueves quinta-feira jeudi giovedi donnerstag donderdag четверг 周四 星期四 木曜
    friday viernes sexta-feira vendredi venerdi freitag vrijdag пятницу 周五 星期五 金曜
    saturday sabado samedi sabato samstag zaterdag субботу 周六 星期六 土曜
    sunday domingo dimanche domenica sonntag zondag воскресенье 周日 星期天 日曜
""") | {f"{day}요일": number for number, day in enumerate("월화수목금토일")}  # fmt: skip

SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
"""Their first months, north of the equator."""

NUMBERS = _numbered(1, """
    a an one un una une um uma einem einer 一
    two couple dos dois duas deux due zwei два две 两
    three few tres trois tre drei три 三
    four cuatro quatro quatre quattro vier четыре 四
    five cinco cinq cinque funf пять 五
    six seis sechs шесть 六
    seven
    eight
    nine
    ten
""")  # fmt: skip

UNITS = {
    word: unit
    for unit, words in {
        "day": "day days dia dias jour jours giorno giorni tag tagen dagen день дня дней 天 日 일",
        "week": "week weeks semana semanas semaine semaines settimana settimane woche wochen weken "
        "неделю недели недель 周 週間 주",
        "month": "month months mes meses mois mese mesi monat monaten maanden месяц месяца месяцев "
        "个月 ヶ月 か月 개월",
        "year": "year years ano anos an ans anno anni jahr jahren jaar год года лет 年 년",
    }.items()
    for word in words.split()
}
AGO_AFTER = "ago|back|atras|fa|geleden|назад|前|전"
AGO_BEFORE = "hace|ha|il y a|vor"

RELATIVE = {
    phrase: meaning
    for meaning, phrases in {
        ("day", 0): "today,this morning,this afternoon,hoy,hoje,aujourd'hui,oggi,heute,vandaag,"
        "dzisiaj,сегодня,今天,今日,今朝,오늘,วันนี้",
        ("day", 1): "yesterday,last night,ayer,anoche,ontem,hier,ieri,gestern,gisteren,igar,"
        "wczoraj,вчера,昨天,昨日,昨晚,어제,เมื่อวาน",
        ("day", 2): "day before yesterday,anteayer,anteontem,avant-hier,vorgestern,eergisteren,"
        "позавчера,前天,一昨日,그저께",
        ("week", 0): "this week,esta semana,cette semaine,questa settimana,diese woche,deze week,"
        "этой неделе,这周,本周,今週,이번 주",
        ("week", 1): "last week,semana pasada,semana passada,semaine derniere,settimana scorsa,"
        "letzte woche,vorige week,прошлой неделе,上周,上週,先週,지난주,지난 주",
        ("weekend", 1): "last weekend,over the weekend,fin de semana pasado,week-end dernier,"
        "letztes wochenende,上周末,先週末",
        (
            "month",
            0,
        ): "this month,este mes,ce mois,questo mese,diesen monat,этом месяце,这个月,今月",
        ("month", 1): "last month,mes pasado,mes passado,mois dernier,mese scorso,letzten monat,"
        "vorige maand,прошлом месяце,上个月,先月,지난달",
        ("year", 0): "this year,este ano,cette annee,quest'anno,dieses jahr,этом году,今年,올해",
        ("year", 1): "last year,ano pasado,ano passado,annee derniere,anno scorso,letztes jahr,"
        "vorig jaar,прошлом году,去年,昨年,작년",
    }.items()
    for phrase in phrases.split(",")
}

HINTS = frozenset(
    [*MONTHS, *WEEKDAYS, *SEASONS, *UNITS, "feira", "hui"]
    + [phrase.split()[-1] for phrase in RELATIVE]
) - {"an"}
"""A date with no digit holds one of these words."""
