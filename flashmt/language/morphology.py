"""What the analysis of running text needs to know about each language, as data. All words are lower case."""

from dataclasses import dataclass

from flashmt.language.tags import get_base_language

type Substitutions = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Morphology:
    """The data of one language. The defaults apply to a language without an entry."""

    capitalizes_nouns: bool = False
    spelling_changes: Substitutions = ()
    """A regular expression for an old or informal spelling, and its standard replacement."""
    elisions: frozendict[str, str] = frozendict()
    """The full form of each word that is written with an apostrophe before the next word."""
    contractions: frozendict[str, str] = frozendict()
    """The preposition of each word that joins one with an article, such as German "am"."""
    enclitic_pattern: str = ""
    """A regular expression for the pronouns that can be appended to a verb."""
    verb_endings: Substitutions = ()
    """An ending of a regular verb form, and that of its infinitive."""
    adjective_endings: Substitutions = ()
    """An ending of an inflected adjective or participle, and that of its base form."""
    participle_endings: Substitutions = ()
    """An ending of a participle that simplemma may list as a lemma, and that of the infinitive."""
    participle_suffixes: tuple[str, ...] = ()
    """The ends of the adjectives that can be participles."""
    plural_verb_endings: tuple[str, ...] = ()
    """What makes the plural of a verb's past tense from its singular."""
    determiners: frozendict[str, str] = frozendict()
    """Words after which a noun is likelier than a verb, with the initials of the genders that they allow."""
    verb_markers: frozenset[str] = frozenset()
    """Words after which a verb is likelier than a noun, such as subject pronouns."""
    reflexive_pronouns: frozenset[str] = frozenset()
    """Only those that cannot be an ordinary object."""
    subject_by_object_pronoun: frozendict[str, str] = frozendict()
    """The subject with which each other object pronoun is reflexive."""
    separable_particles: frozenset[str] = frozenset()
    """Verb prefixes that move to the end of a main clause."""
    coordinators: frozenset[str] = frozenset()
    """Conjunctions that can end a clause without punctuation."""
    titles: frozenset[str] = frozenset()
    """Forms of address, which precede a name."""
    abbreviations: frozenset[str] = frozenset()
    """Words whose period does not end a sentence."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _parse_substitutions(text: str) -> Substitutions:
    """Parse items such as "a,e>ar,er", in which each source has each target."""
    items = (item.split(">") for item in text.split())
    return tuple((old, new) for olds, news in items for old in olds.split(",") for new in news.split(","))


def _parse_mapping(text: str) -> frozendict[str, str]:
    return frozendict(_parse_substitutions(text))


_GERMAN = Morphology(
    capitalizes_nouns=True,
    spelling_changes=_parse_substitutions(
        r"ß>ss ss>ß (?<=[Tt])h> ey>ei (?<=g)ie(?=b|ng)>i ir(?=en$|te?n?$)>ier c(?=[aoulr])>k c(?=[ei])>z "
        r"^C>K,Z ^Ae>Ä ^Oe>Ö ^Ue>Ü ph>f"
    ),
    contractions=_parse_mapping(
        "am,ans>an aufs>auf beim>bei durchs>durch fürs>für im,ins>in übers>über ums>um vom>von zum,zur>zu"
    ),
    verb_endings=_parse_substitutions("e,t,st,et,te,ten,ete,eten,end>en t,te,ten,nd>n"),
    adjective_endings=_parse_substitutions("e,em,en,er,es>,e ere,eren,erem,erer,eres,ste,sten>"),
    participle_endings=_parse_substitutions("nd>n"),
    participle_suffixes=("t", "en", "nd"),
    plural_verb_endings=("en",),
    determiners=_parse_mapping(
        "das,ins,ans>n dem,des,ein,einem,eines,kein,keinem,im,am,zum,vom,beim,seinem,seines,ihrem,ihres>mn "
        "diesem,dieses>mn eine,einer,zur>f einen>m der,die,den,keine,keinen,keiner,seine,seinen,seiner>mfn "
        "ihre,ihren,ihrer,dieser,diese,diesen>mfn"
    ),
    verb_markers=_parse_words("ich du er wir man"),
    reflexive_pronouns=_parse_words("sich"),
    subject_by_object_pronoun=_parse_mapping("mich>ich dich>du uns>wir"),
    separable_particles=_parse_words(
        "ab an auf aus auseinander bei bereit bevor da dabei daher dahin dar davon dazu durch ein einher "
        "empor entgegen entlang fern fest fort frei gegenüber heim her herab heran herauf heraus herbei "
        "herein herüber herum herunter hervor hin hinab hinauf hinaus hinein hinüber hinunter hinweg hinzu "
        "hoch inne kennen los mit nach nahe nieder preis raus rein runter stand statt teil über überein um "
        "umher unter vor voran voraus vorbei vorüber wahr weg weiter wieder zu zurecht zurück zusammen zuvor"
    ),
    coordinators=_parse_words("und oder aber sondern denn als wie"),
    titles=_parse_words("herr herrn frau fräulein hr fr dr doktor professor onkel tante"),
    abbreviations=_parse_words("bzw ca dr fr hr nr prof st usw vgl"),
)
_DUTCH = Morphology(
    spelling_changes=_parse_substitutions("sch(?=e?n?$)>s y>ij ee(?=[^aeiou]e)>e oo(?=[^aeiou]e)>o"),
    verb_endings=_parse_substitutions(",t,te,ten,de,den>en"),
    adjective_endings=_parse_substitutions("e>"),
    determiners=_parse_mapping("het>n de,een,geen,mijn,deze>mfnc"),
    verb_markers=_parse_words("ik jij hij wij we men"),
    reflexive_pronouns=_parse_words("zich"),
    separable_particles=_parse_words(
        "aan achter af bij binnen buiten door in langs los mee na neer om onder op over rond samen tegen "
        "terug toe uit vast voor voorbij voort weg"
    ),
    coordinators=_parse_words("en of maar want"),
    abbreviations=_parse_words("dhr dr mevr mr"),
)
_ENGLISH = Morphology(
    spelling_changes=_parse_substitutions("our(?=s?$)>or or(?=s?$)>our is(?=e|ing|ation)>iz"),
    verb_endings=_parse_substitutions("s,es,ed,d,ing> ing>e"),
    determiners=_parse_mapping("the,a,an,my,your,his,its,our,their>mfn"),
    verb_markers=_parse_words("i he she we they will would can could must should"),
    abbreviations=_parse_words("capt col dr jr mr mrs ms prof st vs"),
)
_FRENCH = Morphology(
    spelling_changes=_parse_substitutions("oi(?=(?:s|t|ent)$)>ai oe>œ œ>oe ^e>é,ê ^a$>à (?<=[ae]n)s$>ts"),
    elisions=_parse_mapping(
        "c>ce d>de j>je l>le m>me n>ne s>se t>te qu>que jusqu>jusque lorsqu>lorsque puisqu>puisque "
        "quoiqu>quoique"
    ),
    contractions=_parse_mapping("au,aux>à du>de"),
    verb_endings=_parse_substitutions("e,es,ent,é,ée,és,ées,ant>er"),
    adjective_endings=_parse_substitutions("e,es,s>"),
    determiners=_parse_mapping(
        "le,un,du,au,cet>m la,une,ma,ta,sa,cette>f les,des,aux,mon,mes,tes,son,ses,ces>mf"
    ),
    verb_markers=_parse_words("je tu il elle on ils elles ne me te se qui"),
    reflexive_pronouns=_parse_words("se"),
    abbreviations=_parse_words("dr mgr mlle mm mme st"),
)
_ITALIAN = Morphology(
    spelling_changes=_parse_substitutions("è$>é j>i (?<=[aeiou][lnr])$>e,o"),
    elisions=_parse_mapping(
        "l>il d>di c>ci m>mi t>ti s>si v>vi n>ne un>una all>a dall>da dell>di nell>in sull>su coll>con "
        "quest>questo quell>quello anch>anche com>come dov>dove cos>cosa senz>senza ch>che"
    ),
    contractions=_parse_mapping(
        "al,allo,alla,ai,agli,alle>a dal,dallo,dalla,dagli,dalle>da del,dello,della,dei,degli,delle>di "
        "nel,nello,nella,nei,negli,nelle>in sul,sullo,sulla,sui,sugli,sulle>su"
    ),
    enclitic_pattern="(?:glie|[mtscv]e)(?:l[oaie]|ne)|gli|[mtscv]i|l[oaie]|ne",
    verb_endings=_parse_substitutions("o,i,a>are o,i,e>ere,ire"),
    adjective_endings=_parse_substitutions("a,e,i,issimo,issima>o i>e"),
    determiners=_parse_mapping("il,i,un,uno,del,dei,al,nel,sul>m una,della,delle,alla,nella,sulla>f"),
    verb_markers=_parse_words("io tu egli non mi ti si ci"),
    reflexive_pronouns=_parse_words("si"),
    abbreviations=_parse_words("avv dott prof sig"),
)
_PORTUGUESE = Morphology(
    spelling_changes=_parse_substitutions("ph>f th>t ll>l ü>u éi>ei c(?=[tç])>"),
    contractions=_parse_mapping("ao,aos,à,às>a do,dos,da,das>de no,na,nas,num,numa>em pelos,pela,pelas>por"),
    verb_endings=_parse_substitutions("o,a,as>ar o,e,es>er,ir á>ar ê>er"),
    adjective_endings=_parse_substitutions("a,as,os>o"),
    determiners=_parse_mapping("o,os,um,do,dos,no,ao,meu,seu>m uma,da,das,na,minha,sua>f"),
    verb_markers=_parse_words("eu tu ele ela não me te se lhe"),
    abbreviations=_parse_words("dr dra sr sra"),
)
_RUSSIAN = Morphology(
    spelling_changes=_parse_substitutions("ё>е ѣ>е і>и ѳ>ф ъ$> аго$>ого ыя$>ые"),
    verb_markers=_parse_words("я ты он она мы вы они не"),
    abbreviations=_parse_words("гг им см ул"),
)
_SPANISH = Morphology(
    spelling_changes=_parse_substitutions("^á$>a ^ó$>o ^é$>e (?<=^fu)é$>e (?<=^[dv]i)ó$>o ^obs>os uí>ui"),
    contractions=_parse_mapping("al>a del>de"),
    enclitic_pattern="(?:se)?(?:me|te|nos|os)?(?:l[aeo]s?)?",
    verb_endings=_parse_substitutions("o,a,as,e>ar o,e,es,a>er,ir ado,ada>ar ido,ida>er,ir"),
    adjective_endings=_parse_substitutions("a,as,os,ísimo,ísima,ísimos,ísimas,ito,ita>o s,es>"),
    determiners=_parse_mapping(
        "el,los,un,unos,del,al,este,aquel>m la,las,una,unas,esta,aquella>f mi,mis,tu,tus,su,sus>mf"
    ),
    verb_markers=_parse_words("yo tú él ella no me te se le les nos"),
    reflexive_pronouns=_parse_words("se"),
    abbreviations=_parse_words("dr dra sr sra sres srta ud uds vd"),
)
_MORPHOLOGY_BY_LANGUAGE = frozendict(
    ca=Morphology(elisions=_parse_mapping("l>el d>de s>es m>em t>et n>en")),
    de=_GERMAN,
    en=_ENGLISH,
    es=_SPANISH,
    fr=_FRENCH,
    it=_ITALIAN,
    lb=Morphology(capitalizes_nouns=True),
    nl=_DUTCH,
    pt=_PORTUGUESE,
    ru=_RUSSIAN,
)
_DEFAULT_MORPHOLOGY = Morphology()


def get_morphology(language: str) -> Morphology:
    """Return the data for the tag `language`."""
    return _MORPHOLOGY_BY_LANGUAGE.get(get_base_language(language), _DEFAULT_MORPHOLOGY)
